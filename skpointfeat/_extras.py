"""Optional dependencies."""

from importlib import import_module
from typing import Any


def import_extra(module: str, *extras: str) -> Any:
    """Import a module that comes with any of some extras, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        commands = " or ".join(f'pip install "skpointfeat[{extra}]"' for extra in extras)
        raise ImportError(f"This needs {module}, from an extra. Run: {commands}") from error
