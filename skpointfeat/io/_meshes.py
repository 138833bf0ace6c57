"""OFF, OBJ and STL."""

import re
from itertools import compress
from pathlib import Path

import numpy as np

from .._extras import import_extra
from ._contents import Contents, FileFault, Polygons, require_all
from ._fields import COLOR, NORMALS, XYZ
from ._rows import COMMENT, filled, open_text, ragged, refuse_cut_number, runs, table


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
        if n_faces == 0:
            return Contents(fields)
        values, starts, ends = ragged(lines, n_faces)
    sizes = values[starts].astype(np.intp)
    after = starts + 1 + sizes
    require_all((after <= ends).sum(), n_faces, "faces")
    colored = (after + 3 <= ends).all()
    colors = {name: values[after + i] for i, name in enumerate(COLOR) if colored}
    return Contents(fields, Polygons(values[runs(starts + 1, sizes)], sizes), colors)


def read_obj(path: Path) -> Contents:
    """Read an OBJ file. trimesh would count relative indices from the end of the file."""
    refuse_cut_number(path)
    with open_text(path) as file:
        text = COMMENT.sub("", "\n" + file.read()).replace("\\\n", " ")
    rows = re.findall(r"\n[ \t]*([vf])\b(.*)", text)
    is_vertex = np.array([kind == "v" for kind, _ in rows], bool)
    lines = [line for _, line in rows]
    vertices = table(filled(compress(lines, is_vertex)), is_vertex.sum())
    fields = dict(zip(XYZ + COLOR * (vertices.shape[1] >= 6), vertices.T, strict=False))
    normals = re.findall(r"\n[ \t]*vn\b(.*)", text) if is_vertex.all() else []
    if len(normals) == len(vertices):
        fields.update(zip(NORMALS, table(filled(normals), len(normals)).T, strict=True))
    if is_vertex.all():
        return Contents(fields)
    faces = re.sub(r"/\S*", "", "\n".join(compress(lines, ~is_vertex)) + "\n")
    corners, starts, ends = ragged(faces.splitlines(keepends=True), (~is_vertex).sum())
    sizes = ends - starts
    if sizes[-1] < 3:
        raise FileFault("it is truncated in its last face.")
    seen = np.repeat(np.cumsum(is_vertex)[~is_vertex], sizes)
    return Contents(fields, Polygons(np.where(corners < 0, seen + corners, corners - 1), sizes))


def read_stl(path: Path) -> Contents:
    """Read a text or binary STL file, with all its solids."""
    stl = import_extra("trimesh.exchange.stl", "io")
    with path.open("rb") as file:
        start, size = file.read(84), path.stat().st_size
        # trimesh passes over an unfinished solid, and takes a short binary file for text.
        if size != 84 + 50 * int.from_bytes(start[80:], "little"):
            file.seek(max(size - 1024, 0))
            if not file.read().lower().rpartition(b"endfacet")[2].lstrip().startswith(b"endsolid"):
                raise FileFault("it is truncated, holds no triangles or is not STL.")
        file.seek(0)
        loaded = stl.load_stl(file)
    solids = [solid["vertices"] for solid in loaded.get("geometry", {"": loaded}).values()]
    vertices = np.concatenate(solids or [np.empty((0, 3))])
    triangles = Polygons(np.arange(len(vertices)), np.full(len(vertices) // 3, 3))
    return Contents(dict(zip(XYZ, vertices.T, strict=True)), triangles)
