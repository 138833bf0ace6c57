"""The HDF5 releases that came with PointNet."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from .._parameters import is_among, require
from ._conventions import (
    Names,
    PathLike,
    absolute,
    chosen_channels,
    chosen_subsets,
    class_names,
    data_set,
    visible_in,
)
from ._hdf5 import read_batches
from ._s3dis import CLASSES as ROOM_CLASSES
from ._shapenet_part import part_data_set

_SUBSETS = ("train", "val", "test")
_LISTINGS = ("{}_files.txt", "{}_hdf5_file_list.txt")


def _lines(path: Path) -> list[str]:
    text = path.read_text("utf-8") if path.exists() else ""
    return [line.strip() for line in text.strip().splitlines()]


def _subset_of(path: Path) -> str:
    """Give the subset that a word in a file's name stands for, or an empty string."""
    return next((word for word in re.findall("[a-z]+", path.stem) if word in _SUBSETS), "")


def _batches_in(folder: Path, subset: Names) -> list[Path]:
    """Give the files that are there, and any that the release's lists say should be."""
    listed = {
        folder / Path(line).name
        for listing in _LISTINGS
        for part in (*_SUBSETS, "all")
        for line in _lines(folder / listing.format(part))
    }
    paths = [path for path in {*visible_in(folder), *listed} if path.suffix == ".h5"]
    if not paths:
        raise FileNotFoundError(f"{folder} holds no .h5 files.")
    # Batch 10 comes after batch 9.
    paths.sort(key=lambda path: (len(path.name), path.name))
    found = {part: [path for path in paths if _subset_of(path) == part] for part in (*_SUBSETS, "")}
    chosen = chosen_subsets(subset, [part for part in found if found[part]])
    return [path for part in chosen for path in found[part]]


def load_pointnet_hdf5(
    path: PathLike, *, subset: Names | None = None, channels: Names = (), return_X_y: bool = False
) -> Any:
    """Read your copy of an HDF5 release from PointNet (Qi et al. 2017), or one of its files.

    The releases hold ModelNet40 and ShapeNetPart, both with y up, and blocks of S3DIS.

    Parameters
    ----------
    path : path
        A folder such as ``modelnet40_ply_hdf5_2048``, or one file with "data" and "label".
    subset : {"train", "val", "test", "all"} or several of them, optional
        By default, "train" of a folder and all of a file. The blocks of S3DIS need "all".
    channels : (), "normals" or "color", default=()
        ModelNet40 has normals, and S3DIS colour.
    return_X_y : bool, default=False
        Give only ``(data, target)``.

    Returns
    -------
    Bunch
        ``data``, of shape (n_clouds, n_points, 3 + c); ``target``; ``target_names``; each cloud's
        ``subsets``; and ``up_axis``. Classes are named by ``shape_names.txt``; without it they
        stay numbers, and ``target_names`` is None. ShapeNetPart comes as from
        :func:`fetch_shapenet_part`, and a folder of S3DIS as from :func:`load_s3dis`.

    Examples
    --------
    >>> from skpointfeat.datasets import load_pointnet_hdf5
    >>> load_pointnet_hdf5("modelnet40_ply_hdf5_2048", subset="test").data.shape  # doctest: +SKIP
    (2468, 2048, 3)
    """
    path = absolute(path)
    if path.is_dir():
        folder, paths = path, _batches_in(path, "train" if subset is None else subset)
    else:
        valid = is_among(subset, [None, "all", _subset_of(path)])
        require(valid, "subset", subset, f"None for the single file {path}")
        folder, paths = path.parent, [path]
    arrays = read_batches(paths, chosen_channels(channels, ["normals", "color"]))
    clouds, labels = arrays["data"], arrays["label"]
    rest: dict[str, Any] = {"subsets": np.array(list(map(_subset_of, paths)))[arrays["file"]]}
    if "pid" in arrays:
        return part_data_set(return_X_y, clouds, arrays["pid"], labels, path, **rest)
    if labels.ndim == 1:
        names = _lines(folder / "shape_names.txt") or None
        target = class_names(labels, names, path) if names else labels
        return data_set(return_X_y, clouds, target, target_names=names, up_axis="y", **rest)
    if rooms := _lines(path / "room_filelist.txt"):
        if len(rooms) != len(clouds):
            raise ValueError(f"{path} has {len(clouds)} blocks, but lists rooms for {len(rooms)}.")
        rest |= {"names": rooms, "groups": [int(room.split("_")[1]) for room in rooms]}
    names = list(ROOM_CLASSES) if rooms else None
    return data_set(return_X_y, clouds, labels, target_names=names, up_axis="z", **rest)
