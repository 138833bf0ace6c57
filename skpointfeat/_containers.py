"""Clouds in other libraries' containers. They are told by their attributes, with no imports."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from ._errors import CloudError
from ._kernels.cuda.arrays import on_gpu
from ._kernels.cuda.runtime import cupy

_AXES = ["x", "y", "z"]


def from_tensor(item: Any) -> Any:
    """Give a CPU or CUDA torch tensor as an array on its memory, and anything else as it is."""
    if not hasattr(item, "detach") or not (item.is_cuda or item.device.type == "cpu"):
        return item
    # NumPy has no bfloat16.
    plain = (item.double() if "bfloat" in str(item.dtype) else item).detach()
    return cupy().from_dlpack(plain) if item.is_cuda else plain.numpy()


def _axis_of(column: Any) -> str:
    return str(column).strip().lower()


def channel_names(item: Any) -> list[str] | None:
    """Give a table's columns other than x, y and z, or None if it is read by position."""
    columns = getattr(item, "columns", ())
    others = [str(column) for column in columns if _axis_of(column) not in _AXES]
    return None if len(others) == len(columns) else others


def _holds_numbers(column: Any) -> bool:
    try:
        np.asarray(column, np.float64)
    except (TypeError, ValueError):
        return False
    return True


def _from_table(table: Any, index: int, channels: Sequence[str] | None) -> Any:
    own = channel_names(table)
    if own is None:
        return table
    columns = list(table.columns)
    axes = sorted((column for column in columns if _axis_of(column) in _AXES), key=_axis_of)
    if list(map(_axis_of, axes)) != _AXES or len(set(own)) < len(own):
        raise CloudError(
            f"has the columns {columns}. Name one each x, y and z, and repeat no name.", index
        )
    if channels is not None and sorted(own) != sorted(channels):
        raise CloudError(f"has the channels {own}, but {list(channels)} are expected.", index)
    if unfit := [name for name in columns if not _holds_numbers(table[name])]:
        raise CloudError(f"has text or missing values in the columns {unfit}. Drop them.", index)
    named = {str(column): column for column in columns}
    return table[axes + [named[name] for name in (own if channels is None else channels)]]


def unwrap(item: Any, index: int, channels: Sequence[str] | None) -> Any:
    """Give something that NumPy reads as x, y, z and then the ``channels``, if any are named."""
    if isinstance(item, np.ndarray | list | tuple) or on_gpu(item):
        return item
    if isinstance(item, str | PathLike):
        raise CloudError("is a path. Read it with io.read_cloud, or datasets.load_folder.", index)
    if hasattr(item, "columns"):
        return _from_table(item, index, channels)
    if any(hasattr(item, part) for part in ("faces", "triangles", "triangle")):
        raise CloudError(
            "is a mesh. Sample its surface first, as io.read_cloud does for files.", index
        )
    if hasattr(item, "vertices"):  # trimesh
        return item.vertices
    if hasattr(item, "points"):  # Open3D
        return item.points
    if hasattr(item, "point"):  # Open3D's tensor interface
        return item.point.positions.numpy() if "positions" in item.point else []
    return from_tensor(item)
