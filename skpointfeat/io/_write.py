"""From a cloud and its labels to a file."""

import re
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._parameters import require
from .._typing import Floats
from .._validation import as_floats, column_names
from ._contents import FileFault
from ._fields import COLOR, GROUPS, XYZ, are_whole, as_names, matches
from ._las import write_las
from ._ply import write_ply

_LAS_SUFFIXES = (".las", ".laz")


def _checked_cloud(cloud: Any) -> Floats:
    if np.ma.is_masked(cloud):
        raise FileFault("the cloud has masked values. Drop those points or fill them in.")
    cloud = np.asarray(cloud)
    if cloud.ndim != 2 or cloud.shape[1] < 3 or not len(cloud) or cloud.dtype.kind not in "biuf":
        raise FileFault(
            "cloud must be one (n_points, 3 + channels) array of numbers, but holds "
            f"{cloud.dtype.name} in shape {cloud.shape}."
        )
    if not np.isfinite(cloud[:, :3]).all():
        raise FileFault("some coordinates are not finite. Drop those points.")
    return as_floats(cloud)


def _checked_labels(labels: Any, n_points: int) -> Any:
    labels = np.asarray(labels)
    if labels.shape != (n_points,):
        raise FileFault(f"labels has shape {labels.shape}, but the cloud has {n_points:,} points.")
    if labels.dtype == object:
        labels = np.array(labels.tolist())
    if not are_whole(labels) or (labels.astype(np.int64).astype(np.int32) != labels).any():
        raise FileFault(
            "labels must be whole numbers that fit in 32 bits. Number the classes first, as with "
            "sklearn.preprocessing.LabelEncoder."
        )
    return labels.astype(np.int32)


def _own_names(cloud: Any) -> list[str] | None:
    """Give the names of a data frame's columns, if x, y and z are among them."""
    names = [str(name) for name in getattr(cloud, "columns", [])]
    found = [matches(axis, names) for axis in XYZ]
    if all(found) and found != [[name] for name in names[:3]]:
        raise FileFault(f"x, y and z must come first, but the cloud's columns are {names}.")
    return names if all(found) else None


def _named_columns(cloud: Floats, names: Any, color_type: Any) -> list[tuple[str, Any]]:
    given = column_names(cloud.shape[1]) if names is None else as_names("names", names)
    if all(matches(axis, given[i : i + 1]) for i, axis in enumerate(XYZ)):
        given = given[3:]
    groups = [GROUPS.get(name.lower(), (name,)) for name in given]
    parts = [(part, group == COLOR) for group in [XYZ, *groups] for part in group]
    if len(parts) != cloud.shape[1]:
        raise FileFault(
            f"the cloud has {cloud.shape[1] - 3} columns after x, y and z, but names covers "
            f"{len(parts) - 3}."
        )
    columns = []
    for (name, is_color), values in zip(parts, cloud.T, strict=True):
        if is_color:
            if not 0 <= values.min() <= values.max() <= 1:
                raise FileFault("color must run from 0 to 1.")
            values = (values * np.iinfo(color_type).max).round().astype(color_type)
        columns.append((name, values))
    return columns


def _as_fields(columns: list[tuple[str, Any]], is_las: bool) -> dict[str, Any]:
    counts = Counter(name.lower() for name, _ in columns)
    for name, _ in columns:
        if not re.fullmatch(r"[ -~]+" if is_las else r"[!-~]+", name):
            raise FileFault(f"the name {name!r} must be ASCII, and in PLY have no spaces.")
        if counts[name.lower()] > 1:
            raise FileFault(f"the name {name!r} is used twice. Change names or label_name.")
    return dict(columns)


def write_cloud(
    path: str | PathLike[str],
    cloud: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    source: str | PathLike[str] | None = None,
    label_name: str = "label",
) -> None:
    """Write a cloud, with its features and labels, to PLY, LAS or LAZ.

    The file appears whole or not at all, and `read_cloud` gives each field back by name.

    Parameters
    ----------
    path : str or path
        The file to write or replace. Its suffix gives the format.
    cloud : array-like of shape (n_points, 3 + c)
        x, y and z, then any channels.
    labels : array-like of shape (n_points,), optional
        Whole numbers, such as a segmenter's predictions.
    names : sequence of str, optional
        The channels' names, with or without x, y and z first: an estimator's
        ``get_feature_names_out()``, or the ``channels`` given to `read_cloud`. ``"normals"``
        and ``"color"`` (from 0 to 1) each cover three columns. By default, a data frame's own
        names, or ``channel0``, ...
    source : str or path, optional
        The LAS or LAZ file whose points these are, all of them and in order. The new file
        keeps its header, its coordinate system and other records, and its fields, except
        those named in ``names`` or ``label_name``.
    label_name : str, default="label"
        The field for the labels. In LAS, ``"classification"`` is the standard one, which holds
        0 to 255, or 0 to 31 in point formats before 6.

    Raises
    ------
    ValueError
        If a value or a name does not fit the format, the cloud is not the source's points, or
        ``path`` is the source.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from skpointfeat.io import read_cloud, write_cloud
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder) / "scan.ply"
    ...     write_cloud(path, [[0, 0, 0, 0.5], [1, 2, 3, 0.25]], labels=[4, -1], names=["flatness"])
    ...     cloud, labels = read_cloud(path, channels="flatness", labels="label")
    >>> cloud[:, 3].tolist(), labels.tolist()
    ([0.5, 0.25], [4, -1])
    """
    require(isinstance(label_name, str), "label_name", label_name, "a name")
    path, original = Path(path).expanduser(), None if source is None else Path(source).expanduser()
    is_las = path.suffix.lower() in _LAS_SUFFIXES
    try:
        if not is_las and path.suffix.lower() != ".ply":
            raise FileFault("its suffix is not .ply, .las or .laz.")
        if original and not (is_las and original.suffix.lower() in _LAS_SUFFIXES):
            raise FileFault("source= copies a LAS or LAZ file to another. Leave it out.")
        if original and path.exists() and path.samefile(original):
            raise FileFault("it is the source. Choose another name.")
        points = _checked_cloud(cloud)
        names = _own_names(cloud) if names is None else names
        columns = _named_columns(points, names, np.uint16 if is_las else np.uint8)
        if labels is not None:
            columns.append((label_name, _checked_labels(labels, len(points))))
        fields = _as_fields(columns, is_las)
        with TemporaryDirectory(prefix=".", dir=path.parent.resolve(strict=True)) as folder:
            draft = Path(folder) / path.name
            if is_las:
                write_las(draft, fields, original)
            else:
                write_ply(draft, fields)
            draft.replace(path)
    except FileFault as error:
        raise ValueError(f"Cannot write {path}: {error}") from None
