"""Checks on batches of clouds."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from ._containers import channel_names, from_tensor, unwrap
from ._errors import CloudError, naming_sources
from ._kernels.cuda.arrays import is_array, on_gpu, to_host
from ._kernels.cuda.batch import Clouds
from ._kernels.cuda.runtime import cupy
from ._kernels.local import largest_magnitude
from ._lazy import LazyClouds
from ._placement import check_devices, refuse_gpu
from ._typing import Batch, BatchLike, Floats, Integers

#: What pooled rows may be. Anything else is converted to the first.
ROW_TYPES = (np.float64, np.float32)
_DOUBLE, _SINGLE = map(np.dtype, ROW_TYPES)
# Squares of differences must not overflow.
_LARGEST_VALUE = 1e100
_JOINED_VALUES = 2**15
# Columns for xyz and the likes of intensity, normals and colour.
WIDEST_RAW_CLOUD = 12
_LONE_CLOUD = (
    "X is a single 2-D array, but a batch of clouds is expected. "
    "For one cloud, wrap it in a list: [cloud]."
)


class _TinyCloud(np.ndarray):
    """Marks our own output where its shape alone would pass for a transposed cloud."""

    is_our_output = True


@cache
def _tiny_on_gpu(base: type) -> type:
    return type("_TinyCloud", (base,), {"is_our_output": True})


def could_be_transposed(shape: tuple[int, ...]) -> bool:
    """Tell whether a shape has a raw cloud's few columns as its rows."""
    return 3 <= shape[-2] <= WIDEST_RAW_CLOUD < shape[-1]


def _looks_transposed(cloud: Floats) -> bool:
    return could_be_transposed(cloud.shape) and not hasattr(cloud, "is_our_output")


def mark_if_tiny(out: Floats) -> Floats:
    """Make sure that the next step will accept a cloud or a batch that we made."""
    if not could_be_transposed(out.shape):
        return out
    return out.view(type=_tiny_on_gpu(cupy().ndarray) if on_gpu(out) else _TinyCloud)


def float_type(cloud: Floats) -> Any:
    """Give the type of a cloud's results: float32 stays, and all else becomes float64."""
    return _SINGLE if cloud.dtype.type is np.float32 else _DOUBLE


def as_floats(cloud: Floats) -> Floats:
    """Give a checked cloud as a plain float32 or float64 array, copying only if need be."""
    if on_gpu(cloud):
        return cloud.astype(float_type(cloud), copy=False)
    return np.asarray(cloud, float_type(cloud))


def _is_plain(item: Any) -> bool:
    """Tell whether this is the usual cloud, which needs no closer look."""
    return type(item) is np.ndarray and item.ndim == 2 and item.dtype.kind == "f" and len(item) > 0


def _as_cloud(item: Any, index: int, channels: Sequence[str] | None = None) -> Floats:
    if _is_plain(item):
        return item
    item = unwrap(item, index, channels)
    if np.ma.is_masked(item):
        raise CloudError("has masked values. Drop those points or fill them in.", index)
    try:
        cloud = item if isinstance(item, _TinyCloud) or on_gpu(item) else np.asarray(item)
        if cloud.dtype == object and cloud.ndim:
            cloud = cloud.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise CloudError(
            f"is not a table of numbers ({error}). Pass an (n_points, 3 + channels) array.", index
        ) from error
    if cloud.dtype.kind not in "biuf":
        raise CloudError(
            f"holds {cloud.dtype.name} values. Pass an (n_points, 3 + channels) array of real "
            "numbers.",
            index,
        )
    if cloud.ndim in (1, 2) and len(cloud) == 0:
        raise CloudError("is empty. Remove it: a cloud needs at least one point.", index)
    if cloud.ndim == 1 and index == 0:
        raise ValueError(_LONE_CLOUD)
    if cloud.ndim != 2:
        raise CloudError(f"has shape {cloud.shape}. Reshape it to (n_points, 3 + channels).", index)
    return cloud


def _refuse_transposed(cloud: Floats, index: int) -> None:
    raise CloudError(
        f"has shape {cloud.shape}, so it looks transposed. Points go in rows: pass cloud.T, "
        "or X.transpose(0, 2, 1) for a 3-D array.",
        index,
    )


def _check_columns(clouds: Batch, n_columns: int | None) -> None:
    fitted = n_columns is not None
    if not fitted:
        # One cloud with many points shows that the width is made of channels.
        n_rows, n_columns = clouds[0].shape
        tall = [cloud for cloud in clouds if not could_be_transposed(cloud.shape)]
        if tall:
            n_columns = tall[0].shape[1]
        elif _looks_transposed(clouds[0]) and all(len(cloud) == n_rows for cloud in clouds):
            _refuse_transposed(clouds[0], 0)
    for index, cloud in enumerate(clouds):
        n_rows, width = cloud.shape
        if width != n_columns and (n_rows == n_columns or _looks_transposed(cloud)):
            _refuse_transposed(cloud, index)
        if width < 3:
            raise CloudError(
                f"has shape {cloud.shape}, but needs x, y and z columns. "
                "For 2-D data, add a column of zeros.",
                index,
            )
        if width != n_columns:
            source = "the estimator was fitted on" if fitted else "the clouds before it have"
            raise CloudError(
                f"has {width} columns, but {source} {n_columns}. "
                "Give every cloud the same channels after x, y and z.",
                index,
            )


def _check_container(X: Any) -> None:
    """Require a sequence of at least one cloud, without looking at any."""
    if not (hasattr(X, "__len__") and hasattr(X, "__getitem__")) or isinstance(X, str | dict):
        raise ValueError(
            f"X must be a 3-D array or a sequence of clouds, not {type(X).__name__}. "
            "Collect the clouds in a list."
        )
    if len(getattr(X, "shape", ())) == 2:
        raise ValueError(_LONE_CLOUD)
    if len(X) == 0:
        raise ValueError("X holds no clouds. Pass at least one.")


def channels_of(X: BatchLike) -> list[str] | None:
    """Give the channels' names, if the first cloud is a table with x, y and z columns."""
    return channel_names(next(iter(X)))


def check_shapes(
    X: BatchLike,
    n_columns: int | None = None,
    channels: Sequence[str] | None = None,
    gpu: bool = False,
) -> Batch:
    """Give ``X`` as a 3-D array or a list of 2-D ones, without reading or copying values.

    Tables' channels are put in the order of ``channels``, or else of the first table. A lazy
    batch is read whole. With ``gpu``, clouds on a GPU are accepted, as CuPy arrays.
    """
    if not gpu:
        refuse_gpu(X, 0)
    X = from_tensor(X)
    _check_container(X)
    if is_array(X) and X.ndim == 3:
        _check_columns([_as_cloud(X[0], 0)], n_columns)
        check_devices([X[0]])
        if X.dtype != object and not np.ma.isMaskedArray(X):
            return X
        return np.stack([_as_cloud(item, index) for index, item in enumerate(X)])
    items = list(X)
    if all(_is_plain(item) and item.shape[1] == n_columns for item in items):
        return items
    channels = channels_of(items) if channels is None else channels
    with naming_sources(X):
        for index, item in enumerate(() if gpu else items):
            refuse_gpu(item, index)
        clouds = [_as_cloud(item, index, channels) for index, item in enumerate(items)]
        _check_columns(clouds, n_columns)
        if gpu:
            check_devices(clouds)
    return clouds


def _in_range(values: Any) -> bool:
    if type(values) is np.ndarray and values.flags.carray and values.dtype in (_DOUBLE, _SINGLE):
        return largest_magnitude(values.ravel()) <= _LARGEST_VALUE
    return float(values.min()) >= -_LARGEST_VALUE and float(values.max()) <= _LARGEST_VALUE


def check_values(cloud: Floats, index: int = 0) -> None:
    """Refuse NaN, infinity and values too large to square."""
    if not _in_range(cloud):
        cloud = to_host(cloud)
        row, column = np.argwhere(~(np.abs(cloud.astype(np.float64)) <= _LARGEST_VALUE))[0]
        value = cloud[row, column]
        found = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"
        raise CloudError(
            f"has {found} at row {row}, column {column}. Values must be finite and within "
            f"±{_LARGEST_VALUE:g}. Drop such points, as in cloud[np.isfinite(cloud).all(axis=1)].",
            index,
        )


def check_all_values(clouds: Batch) -> None:
    """Check the values of every cloud. On the GPU, one launch finds those at fault."""
    suspects: Any = range(len(clouds))
    each_kind = clouds[:1] if is_array(clouds) else clouds
    if on_gpu(clouds[0]) and all(cloud.dtype == float_type(cloud) for cloud in each_kind):
        suspects = Clouds(clouds).holding_values_beyond(_LARGEST_VALUE).tolist()
    elif not on_gpu(clouds[0]) and len(clouds) > 1:
        # Small clouds take less time to join than to check one by one.
        few = is_array(clouds) or sum(cloud.size for cloud in clouds) <= _JOINED_VALUES
        if few and _in_range(clouds if is_array(clouds) else np.concatenate(clouds)):
            return
    for index in suspects:
        check_values(clouds[index], index)


def check_batch(
    X: BatchLike,
    n_columns: int | None = None,
    channels: Sequence[str] | None = None,
    gpu: bool = False,
) -> Batch:
    """Check both the shapes and the values of a batch."""
    clouds = check_shapes(X, n_columns, channels, gpu)
    with naming_sources(X):
        check_all_values(clouds)
    return clouds


def batch_of_one(scan: Any, name: str = "scan") -> list[Any]:
    """Wrap the argument of a function that takes one cloud."""
    listed = isinstance(scan, list | tuple) and len(scan) and np.ndim(scan[0]) == 2
    if listed or isinstance(scan, LazyClouds) or getattr(scan, "ndim", 2) == 3:
        raise ValueError(f"{name} must be one cloud, not a batch of them.")
    return [scan]


def some_rows(given: Any, checked: Floats, rows: Integers) -> Any:
    """Give rows of a cloud. A table keeps its columns' names, by which estimators match it."""
    return _safe_indexing(given, rows) if hasattr(given, "columns") else mark_if_tiny(checked[rows])


def unless_lazy(check: Callable[[BatchLike], Batch], X: BatchLike) -> Any:
    """Give ``check(X)``, or a lazy batch unread: its clouds are checked as they are used."""
    if not isinstance(X, LazyClouds):
        return check(X)
    _check_container(X)
    return X


def column_names(
    n_columns: int, given: Sequence[str] | None = None, channels: Sequence[str] | None = None
) -> list[str]:
    """Name the columns of a cloud: as ``given``, or else x, y, z and the ``channels``."""
    if given is None:
        return ["x", "y", "z", *(channels or (f"channel{i}" for i in range(n_columns - 3)))]
    if len(given) != n_columns:
        raise ValueError(
            f"input_features should have length equal to the {n_columns} columns seen in fit, "
            f"got {len(given)}."
        )
    return [str(name) for name in given]
