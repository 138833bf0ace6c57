"""OFF, OBJ and STL."""

import io
import re
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from .._extras import import_extra
from ._contents import Contents, FileFault, Polygons, require_all
from ._fields import COLOR, NORMALS, XYZ
from ._rows import COMMENT, filled, open_text, ragged, refuse_cut_number, refuse_more, runs, table


def read_off(path: Path) -> Contents:
    """Read an OFF file. trimesh would drop its colours and overlook missing faces."""
    refuse_cut_number(path)
    with open_text(path) as file:
        lines = filled(file)
        header = re.match(r"\s*(?:ST)?(C?)(N?)OFF([^#]*)", next(lines, ""))
        if not header:
            raise FileFault("it does not begin with 'OFF'.")
        # ModelNet has files whose counts follow the keyword without a break.
        n_vertices, n_faces = map(int, (header[3].split() or next(lines, "").split())[:2])
        names = XYZ + NORMALS * bool(header[2]) + COLOR * bool(header[1])
        fields = dict(zip(names, table(lines, n_vertices).T[: len(names)], strict=True))
        values, starts, ends = ragged(lines, n_faces)
        # Edges may follow, as pairs of vertex numbers.
        refuse_more(line for line in lines if len(line.split()) > 2)
    if n_faces == 0:
        return Contents(fields)
    sizes = values[starts].astype(np.intp)
    after = starts + 1 + sizes
    require_all((after <= ends).sum(), n_faces, "faces")
    colored = (after + 3 <= ends).all()
    colors = {name: values[after + i] for i, name in enumerate(COLOR) if colored}
    return Contents(fields, Polygons(values[runs(starts + 1, sizes)], sizes), colors)


def _obj_vertices(lines: list[str]) -> dict[str, Any]:
    # Objects with and without colour may share a file.
    values, starts, ends = ragged(lines, len(lines))
    widths = ends - starts
    if not lines:
        raise FileFault("it holds no points.")
    if widths.min() < 3 or widths[-1] < widths[-2:].max():
        raise FileFault("it is truncated, or one of its vertices lacks a number.")
    names = XYZ + COLOR * bool(widths.min() >= 6)
    return {name: values[starts + place] for place, name in enumerate(names)}


def read_obj(path: Path) -> Contents:
    """Read an OBJ file. trimesh would count relative indices from the end of the file."""
    refuse_cut_number(path)
    with open_text(path) as file:
        text = COMMENT.sub("", f"\n{file.read()}\n").replace("\\\n", " ")
    lines = re.findall(r"\n[ \t]*([vf]\b.*)", text)
    is_face = np.array([line[0] == "f" for line in lines], bool)
    fields = _obj_vertices([line[1:] + "\n" for line in compress(lines, ~is_face)])
    if not is_face.any():
        normals = re.findall(r"\n[ \t]*vn\b(.*)", text)
        if "\nvt" in text or len(normals) not in (0, len(lines)):
            raise FileFault("it is truncated: it has textures or normals for faces, but no faces.")
        if normals:
            fields.update(zip(NORMALS, table(filled(normals), len(normals)).T, strict=True))
        return Contents(fields)
    faces = re.sub(r"f|/\S*", "", "\n".join(compress(lines, is_face)) + "\n")
    corners, starts, ends = ragged(faces.splitlines(keepends=True), int(is_face.sum()))
    sizes = ends - starts
    forms = {re.sub(r"[-\d]+", "0", corner) for corner in lines[-1].split()[1:]}
    if sizes[-1] < 3 or len(forms) > 1:
        raise FileFault("it is truncated in its last face.")
    seen = np.repeat(np.cumsum(~is_face)[is_face], sizes)
    return Contents(fields, Polygons(np.where(corners < 0, seen + corners, corners - 1), sizes))


def read_stl(path: Path) -> Contents:
    """Read a text or binary STL file, with all its solids."""
    stl = import_extra("trimesh.exchange.stl", "io")
    data = path.read_bytes()
    if len(data) == 84 + 50 * int.from_bytes(data[80:84], "little"):
        loaded = stl.load_stl_binary(io.BytesIO(data))
    # trimesh would pass over an unfinished solid.
    elif re.search(rb"(?i)endsolid.*\s*\Z", data[-1024:]):
        with open_text(path) as file:
            loaded = stl.load_stl_ascii(file)
    else:
        raise FileFault("it is truncated or is not STL.")
    solids = [solid["vertices"] for solid in loaded.get("geometry", {"": loaded}).values()]
    vertices = np.concatenate(solids or [np.empty((0, 3))])
    triangles = Polygons(np.arange(len(vertices)), np.full(len(vertices) // 3, 3))
    return Contents(dict(zip(XYZ, vertices.T, strict=True)), triangles)
