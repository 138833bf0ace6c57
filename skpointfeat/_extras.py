"""Optional dependencies."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str) -> Any:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f'This needs {module}, from an extra. Run: pip install "skpointfeat[{extra}]"'
        ) from error
