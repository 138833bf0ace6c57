"""What every format is read into, and how its faults are reported."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .._typing import Integers


class Polygons(NamedTuple):
    """Faces: the vertex numbers of all their corners in a row, and how many each face has."""

    corners: Integers
    sizes: Integers


@dataclass
class Contents:
    """A file's fields by name, each with a value per vertex, and its faces if it has any."""

    fields: dict[str, Any]
    polygons: Polygons | None = None
    face_fields: dict[str, Any] = field(default_factory=dict)


class FileFault(ValueError):
    """A fault that we can name. The message continues "Cannot read scan.ply: ..."."""


def require_all(found: int, declared: int, what: str) -> None:
    """Refuse a file that holds less than its header promises."""
    if not 0 <= declared <= found:
        raise FileFault(f"it is truncated, with {found:,} of the {declared:,} {what} it declares.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in any error about what it holds."""
    try:
        if path.stat().st_size == 0:
            raise FileFault("it is empty.")
        yield
    except FileFault as error:
        raise ValueError(f"Cannot read {path}: {error}") from None
    except (OSError, ImportError, MemoryError):
        raise
    except Exception as error:  # Parsers fail in every way on damaged files.
        raise ValueError(
            f"Cannot read {path}: it is truncated, damaged or not {path.suffix[1:].upper()} "
            f"({type(error).__name__}: {error})."
        ) from error
