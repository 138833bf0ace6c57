"""One large scan through several descriptors, to memory or to disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from ._allocation import check_fits_in_memory
from ._backends import has_gpu_step
from ._descriptor import Chain, descriptors_in
from ._errors import OutputTooLargeError, in_units
from ._gpu_mapping import check_room_to_work
from ._kernels.cuda.arrays import on_gpu
from ._mapping import thread_count
from ._parameters import check_n_jobs, check_verbose, require
from ._typing import Floats
from ._validation import as_floats, batch_of_one, check_values, float_type, mark_if_tiny

_TYPES = (None, "float32", "float64", np.float32, np.float64, float)


def transform_scan(
    features: Any,
    scan: Any,
    *,
    path: str | os.PathLike[str] | None = None,
    dtype: Any = None,
    n_jobs: int | None = -1,
    verbose: bool | int = False,
) -> Floats:
    """Append descriptors' columns to one large cloud, tile by tile.

    The result equals ``features.transform([scan])[0]``. The descriptors share one index and
    write straight to the result, so none holds a copy of the columns before it.

    Parameters
    ----------
    features : fitted descriptor, or Pipeline of them
        :class:`CovarianceFeatures`, :class:`ELMDistanceFieldEmbedder` and
        :class:`ConeODFTransformer`, each on its own backend.
    scan : array of shape (n_points, 3 + c)
    path : str or path, optional
        Write to this ``.npy`` file, which may be larger than the memory. It appears, or is
        replaced, only once it is complete.
    dtype : {None, "float32", "float64"}, default=None
        The result's type. None keeps float32, and makes all else float64. float32 halves the
        size. The features then lose only their last digits, but survey coordinates in the
        first three columns are ruined: take those from ``scan``.
    n_jobs : int or None, default=-1
        Threads. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    ndarray of shape (n_points, n_columns)
        With a ``path``, a read-only memory map of the file.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from skpointfeat import CovarianceFeatures, ELMDistanceFieldEmbedder, transform_scan
    >>> scan = np.random.default_rng(0).random((20_000, 3)) * [50, 50, 1]
    >>> features = make_pipeline(
    ...     CovarianceFeatures(), ELMDistanceFieldEmbedder(radius=0.5, radius_mode="absolute")
    ... )
    >>> transform_scan(features.fit([scan[:100]]), scan).shape
    (20000, 49)
    """
    descriptors = descriptors_in(features)
    require(descriptors, "features", features, "a descriptor, or a Pipeline of descriptors")
    assert descriptors
    check_n_jobs(n_jobs)
    check_verbose(verbose)
    require(dtype in _TYPES, "dtype", dtype, "None, 'float32' or 'float64'")
    for later in descriptors[1:]:
        later._check_fitted()
    (cloud,) = descriptors[0]._check_fitted_for(batch_of_one(scan))
    if on_gpu(cloud):
        raise ValueError(
            "scan is on a GPU, but transform_scan writes to main memory or to disk. Move it with "
            "cupy.asnumpy, or keep the result there with features.transform([scan])."
        )
    if has_gpu_step(features):
        check_room_to_work(len(cloud))
    chain, dtype = Chain(descriptors), np.dtype(float_type(cloud) if dtype is None else dtype)
    shape = len(cloud), cloud.shape[1] + chain.n_new_columns
    n_bytes = shape[0] * shape[1] * dtype.itemsize

    n_threads, label = thread_count(n_jobs), "transform_scan" if verbose else None
    if path is None:
        check_fits_in_memory(n_bytes, "Pass a path, to write it to disk.")
        check_values(cloud)
        chain.describe(as_floats(cloud), out := np.empty(shape, dtype), n_threads, label)
        return mark_if_tiny(out)

    target = Path(path).expanduser()
    require(target.suffix == ".npy" and not target.is_dir(), "path", path, "a .npy file")
    # A memory map that meets a full disk kills the process.
    if n_bytes >= (free := shutil.disk_usage(target.absolute().parent).free):
        raise OutputTooLargeError(
            f"{target} would take {in_units(n_bytes)}, but its disk has {in_units(free)}."
        )
    check_values(cloud)
    unfinished = target.with_name(f".{uuid4().hex}.part")
    try:
        mapped = np.lib.format.open_memmap(unfinished, "w+", dtype, shape)
        chain.describe(as_floats(cloud), mapped, n_threads, label)
        mapped.flush()
        del mapped
        unfinished.replace(target)
    finally:
        with suppress(OSError):
            unfinished.unlink()
    return np.load(target, mmap_mode="r")
