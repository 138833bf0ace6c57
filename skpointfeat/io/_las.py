"""LAS and LAZ."""

from pathlib import Path
from typing import Any

from .._extras import import_extra
from ._contents import Contents, require_all
from ._fields import XYZ

_CHUNK = 1_000_000


def _load(path: Path) -> Any:
    laspy = import_extra("laspy", "io")
    with laspy.open(path) as reader:
        header = reader.header
        if not header.are_points_compressed:
            room = max(path.stat().st_size - header.offset_to_point_data, 0)
            require_all(room // header.point_format.size, header.point_count, "points")
        elif header.point_count > _CHUNK:
            # Fail on a false count before memory is set aside for it.
            reader.seek(header.point_count - 1)
            reader.read_points(1)
            reader.seek(0)
        return reader.read()


def read_las(path: Path) -> Contents:
    """Read a LAS or LAZ file. Its fields are views, decoded only when they are used."""
    las = _load(path)
    names = [name for name in las.point_format.dimension_names if name not in ("X", "Y", "Z")]
    return Contents({name: las[name] for name in [*XYZ, *names]})
