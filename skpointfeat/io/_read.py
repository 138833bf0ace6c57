"""From a file to a cloud."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._allocation import check_fits_in_memory
from .._parameters import check_flag, check_integer, check_option, check_seed, draw_seeds, require
from .._typing import Floats
from ._contents import Contents, FileFault, reading
from ._fields import COLOR, GROUPS, NORMALS, XYZ, are_whole, as_names, find, full_color
from ._las import read_las
from ._meshes import read_obj, read_off, read_stl
from ._npy import read_npy
from ._pcd import read_pcd
from ._ply import read_ply
from ._surface import sample_surface
from ._text import read_text

_READERS: dict[str, Callable[[Path], Contents]] = {
    ".las": read_las,
    ".laz": read_las,
    ".obj": read_obj,
    ".off": read_off,
    ".pcd": read_pcd,
    ".ply": read_ply,
    ".stl": read_stl,
}
#: The suffixes that `read_cloud` reads, in any case.
SUFFIXES = tuple(sorted([*_READERS, ".csv", ".npy", ".pts", ".txt", ".xyz"]))


def _contents(path: Path, columns: Sequence[str] | None, decimal: str | None) -> Contents:
    suffix = path.suffix.lower()
    if suffix in (".h5", ".hdf5"):
        raise FileFault(
            "an HDF5 file holds a batch of clouds. Use skpointfeat.datasets.load_pointnet_hdf5."
        )
    if suffix not in SUFFIXES:
        raise FileFault(f"its suffix is not one of {', '.join(SUFFIXES)}.")
    if suffix in _READERS:
        return _READERS[suffix](path)
    return read_npy(path, columns) if suffix == ".npy" else read_text(path, columns, decimal)


def _numbers(fields: dict[str, Any], name: str) -> Floats:
    values = np.asarray(fields[find(name, fields)])
    if values.dtype.kind not in "biuf" or values.ndim != 1:
        raise FileFault(f"its field {name!r} does not hold one number for each point.")
    return values


def _channel(fields: dict[str, Any], name: str) -> list[tuple[str, Floats, int]]:
    """Give a channel's columns, each with its field's name and a number to divide it by."""
    parts = GROUPS.get(name.lower(), (name,))
    columns = [_numbers(fields, part) for part in parts]
    divisor = full_color(columns) if parts == COLOR else 1
    return [(find(p, fields), column, divisor) for p, column in zip(parts, columns, strict=True)]


def _from_points(
    fields: dict[str, Any], count: int | None, channels: list[str], labels: str | None, random: Any
) -> tuple[Floats, Any]:
    columns = [column for name in [*XYZ, *channels] for column in _channel(fields, name)]
    x, y, z = (values for _, values, _ in columns[:3])
    real = np.isfinite(x) & np.isfinite(y) & np.isfinite(z)
    n_real = int(real.sum())
    if n_real == 0:
        raise FileFault("it holds no points.")
    rows: Any = slice(None) if n_real == len(real) else real
    if count and count < n_real:
        rows = np.flatnonzero(real)[np.sort(random.choice(n_real, count, replace=False))]
    single = x.dtype.type is np.float32 and all(np.can_cast(v.dtype, "f4") for _, v, _ in columns)
    cloud = np.empty((min(count or n_real, n_real), len(columns)), "f4" if single else "f8")
    for place, (_, values, divisor) in enumerate(columns):
        cloud[:, place] = values[rows] if divisor == 1 else values[rows] / divisor
    return cloud, labels and np.asarray(fields[find(labels, fields)])[rows]


def _from_surface(
    contents: Contents, count: int | None, channels: list[str], labels: str | None, random: Any
) -> tuple[Floats, Any]:
    assert contents.polygons is not None
    fields = contents.face_fields | contents.fields
    vertices = np.stack([_numbers(fields, axis) for axis in XYZ], axis=1, dtype=np.float64)
    check_fits_in_memory((count or 0) * 200, "Lower n_points.")
    samples = sample_surface(vertices, contents.polygons, count, random)

    def sampled(field: str, values: Any, from_vertices: Callable[[Any], Any]) -> Any:
        return from_vertices(values) if field in contents.fields else values[samples.faces]

    columns = [samples.blend(axis) for axis in vertices.T]
    for name in channels:
        if GROUPS.get(name.lower()) == NORMALS:
            columns.extend(samples.normals.T)
        else:
            for field, values, divisor in _channel(fields, name):
                columns.append(sampled(field, values, samples.blend) / divisor)
    labels = labels and find(labels, fields)
    return np.column_stack(columns), labels and sampled(labels, fields[labels], samples.nearest)


def _as_labels(values: Any) -> Any:
    if values.dtype.kind == "U" and (np.strings.find(values, "\ufffd") >= 0).any():
        raise FileFault("its labels are not in UTF-8. Save it in that encoding.")
    return values.astype(np.int64 if are_whole(values) else values.dtype.newbyteorder("="))


def read_cloud(
    path: str | PathLike[str],
    n_points: int | None = None,
    *,
    channels: str | Sequence[str] = (),
    labels: str | None = None,
    random_state: Any = 0,
    vertices: bool = False,
    columns: Sequence[str] | None = None,
    decimal: str | None = None,
) -> Any:
    """Read a cloud from a point file, or sample one from a mesh.

    Reads PLY, OFF, OBJ, STL, PCD, LAS, LAZ, XYZ, PTS, TXT, CSV and NPY. Points whose
    coordinates are not finite, such as an organised scan's placeholders, are dropped.

    Parameters
    ----------
    path : str or path
        The file. Its suffix gives the format.
    n_points : int, optional
        A mesh is sampled by area to exactly this many points. A point file with more is cut
        to a random subsample in file order, and one with fewer comes whole. By default a
        point file comes whole, and a mesh gives as many points as it has triangles, but at
        least 2,048.
    channels : str or sequence of str, default=()
        Columns to put after x, y and z: ``"normals"`` (three), ``"color"`` or ``"colour"``
        (three, from 0 to 1), or any field's name, such as ``"intensity"`` (one, as stored).
        A mesh's normals are those of its faces.
    labels : str, optional
        The name of a field to give back separately, such as ``"classification"``.
    random_state : int, RandomState or None, default=0
        Seeds the sample.
    vertices : bool, default=False
        Read a mesh as a point file, ignoring its faces. This suits a densely meshed scan.
    columns : sequence of str, optional
        Names for all the columns of a text table or a plain NPY array, in place of any header.
    decimal : {".", ","}, optional
        A text table's decimal mark, needed only where its numbers leave that open.

    Returns
    -------
    cloud : ndarray of shape (n, 3 + c)
        float32 if a point file stores it so, and otherwise float64.
    labels : ndarray of shape (n,)
        Only if ``labels`` is given. Whole numbers come as int64.

    Raises
    ------
    ValueError
        If the file is empty, truncated or ambiguous, or lacks a field that was asked for.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from skpointfeat.io import read_cloud
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder) / "scan.csv"
    ...     _ = path.write_text("Class;Z;Y;X\\n2;0,5;20;10\\n6;7,5;21;11\\n")
    ...     cloud, labels = read_cloud(path, labels="class")
    >>> cloud.tolist(), labels.tolist()
    ([[10.0, 20.0, 0.5], [11.0, 21.0, 7.5]], [2, 6])
    """
    if n_points is not None:
        check_integer("n_points", n_points, 1)
    channels = as_names("channels", channels)
    columns = None if columns is None else as_names("columns", columns)
    require(labels is None or (isinstance(labels, str) and labels), "labels", labels, "a name")
    check_seed(random_state)
    check_flag("vertices", vertices)
    check_option("decimal", decimal, [None, ".", ","])
    random = np.random.default_rng(draw_seeds(random_state, 1))
    path = Path(path).expanduser()
    with reading(path):
        contents = _contents(path, columns, decimal)
        if vertices or contents.polygons is None:
            cloud, found = _from_points(contents.fields, n_points, channels, labels, random)
        else:
            cloud, found = _from_surface(contents, n_points, channels, labels, random)
        return cloud if labels is None else (cloud, _as_labels(found))
