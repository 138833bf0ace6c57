"""Finding fields by name, whatever a format or a program calls them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .._parameters import require
from .._typing import Floats
from .._validation import column_names
from ._contents import FileFault

XYZ = ("x", "y", "z")
NORMALS = ("nx", "ny", "nz")
COLOR = ("red", "green", "blue")
GROUPS = {"normals": NORMALS, "color": COLOR, "colour": COLOR}
UNITS = re.compile(r"\s*(\([^()]*\)|\[[^][]*\])")
_AXIS = "point{0} position{0} pos{0} {0}coord {0}coordinate coord{0} {0}m"
_SPELLINGS = {
    "x": [*_AXIS.format("x").split(), "points0", "easting", "east"],
    "y": [*_AXIS.format("y").split(), "points1", "northing", "north"],
    "z": [*_AXIS.format("z").split(), "points2", "elevation", "elev", "height"],
    "nx": ["normalx", "normals0"],
    "ny": ["normaly", "normals1"],
    "nz": ["normalz", "normals2"],
    "red": ["r", "rf", "diffusered"],
    "green": ["g", "gf", "diffusegreen"],
    "blue": ["b", "bf", "diffuseblue"],
}


def plain(name: str) -> str:
    """Give a name without its style. Marks between digits stay, since r1.5 is not r15."""
    return re.sub(r"^scalar_|(?<!\d)[\W_]|[\W_](?!\d)", "", UNITS.sub("", name).strip().lower())


def matches(name: str, fields: Collection[str]) -> list[str]:
    """Give the fields that fit ``name`` best: as typed, then in any style, then as a synonym."""
    if name in fields:
        return [name]
    spellings = [plain(name), *_SPELLINGS.get(name, [])]
    bare = {field: plain(field) for field in fields}
    best = next((spelling for spelling in spellings if spelling in bare.values()), None)
    return [field for field in fields if bare[field] == best]


def find(name: str, fields: Collection[str]) -> str:
    """Give the one field that ``name`` means."""
    found = matches(name, fields)
    if len(found) > 1:
        cure = " Rename them with columns=." if "(column " in found[0] else ""
        raise FileFault(f"{name!r} could mean any of its fields {found}.{cure}")
    if not found:
        cure = " Name its columns with columns=." if "channel0" in fields else ""
        raise FileFault(f"it has no field {name!r}, only {list(fields)}.{cure}")
    return found[0]


def by_name(names: Sequence[str], columns: Sequence[Any]) -> dict[str, Any]:
    """Pair the columns of a table with the names that the user or a header gave them."""
    if len(names) != len(columns):
        raise FileFault(f"it has {len(columns)} columns, but columns= names {len(names)}.")
    counts = Counter(names)
    return {
        name if counts[name] == 1 else f"{name} (column {number})": column
        for number, (name, column) in enumerate(zip(names, columns, strict=True), 1)
    }


def by_position(columns: Sequence[Any]) -> dict[str, Any]:
    """Name the columns of a table that has no header, recognising normals and colour."""
    fields = by_name(column_names(len(columns)), columns)
    first = columns[0]
    if len(columns) > 3 and len(first) > 2 and are_whole(first):
        counts = (first[1:] > first[:-1]).all()
        if counts or all(each.dtype.kind == "f" and not are_whole(each) for each in columns[1:4]):
            raise FileFault(
                f"its first column {'counts upwards' if counts else 'alone is whole'}, so it could "
                "be a point number or x. Name the columns, as in columns=['id', 'x', 'y', 'z']."
            )
    for start in (3, 6):
        triple = columns[start : start + 3]
        if len(triple) < 3 or any(column.dtype.kind not in "iuf" for column in triple):
            continue
        values = np.array([column[:: len(column) // 1000 + 1] for column in triple], np.float64)
        lengths = np.linalg.norm(values, axis=0)
        if (abs(lengths - 1) < 0.02).mean() > 0.9:
            fields.update(zip(NORMALS, triple, strict=True))
        elif len(columns) in (6, 9) and (values == values.round().clip(0, 255)).all():
            fields.update(zip(COLOR, triple, strict=True))
    return fields


def full_color(triple: Sequence[Floats]) -> int:
    """Give the value that stands for full brightness in a file's red, green and blue."""
    # The type does not tell: LAS files often hold 8-bit colour in their 16-bit fields.
    brightest = max(np.fmax.reduce(column) for column in triple)
    if brightest <= 1 and triple[0].dtype.kind != "u":
        return 1
    return 255 if brightest <= 255 else 65535


def as_names(parameter: str, value: Any) -> list[str]:
    """Give a parameter that holds one name or several as a list."""
    names = [value] if isinstance(value, str) or not np.iterable(value) else list(value)
    require(all(isinstance(name, str) for name in names), parameter, value, "names of fields")
    return [str(name) for name in names]


def are_whole(values: Any) -> bool:
    """Tell whether an array holds only integers, whatever its type."""
    if values.dtype.kind != "f":
        return values.dtype.kind in "biu"
    return bool(((values == values.round()) & (abs(values) < 2.0**63)).all())
