"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


@contextmanager
def needs_extra(library: str, *extras: str) -> Iterator[None]:
    """Say how to install a library that comes with any of some extras, if importing it fails."""
    try:
        yield
    except ImportError as error:
        commands = " or ".join(f'pip install "skpointfeat[{extra}]"' for extra in extras)
        raise ImportError(f"This needs {library}, from an extra. Run: {commands}") from error


def import_extra(module: str, *extras: str) -> Any:
    """Import a module that comes with any of some extras."""
    with needs_extra(module, *extras):
        return import_module(module)
