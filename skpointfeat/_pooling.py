"""One row of statistics for each cloud."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any, Self, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._allocation import check_fits_in_memory
from ._backends import stays_on_gpu, with_backends
from ._base import CloudTransformer
from ._fitting import FittingBatch, fit_features
from ._gpu_mapping import map_on_gpu, upload
from ._kernels.cuda.arrays import beside, library_of, on_gpu
from ._kernels.regions import REGIONS
from ._kernels.statistics import STATISTICS
from ._mapping import map_chunks, take
from ._normals import check_normals, refuse_any_undeclared_normals
from ._parameters import check_estimator, check_positive, some_of
from ._pooled_rows import POSE_STATISTICS, RowSettings
from ._poses import pose_matrices
from ._reuse import CachedPooling, is_as_fitted, obstacle_to_reuse
from ._store import Store, folder_of
from ._streaming import can_share_search
from ._typing import Batch, BatchLike, Floats
from ._validation import check_all_values, column_names, float_type


class PointPooling(CloudTransformer):
    """Summarise each cloud as one row: statistics of every column, over regions.

    The coordinates are centred first, so the row does not say where the cloud stood.
    Columns run by region, then statistic, then the cloud's own columns.

    Parameters
    ----------
    features : transformer or None, default=None
        Run on a few clouds at a time before pooling, so that per-point features are never
        all held. A clone is fitted on a seeded sample of the clouds.
    statistics : str or sequence of str, default=("mean", "std", "max", "min")
        What to compute for each column.
    regions : str or sequence of str, default=all eight
        Where to compute it. "all" is the whole cloud. "bottom", "middle" and "top" are
        overlapping bands, each 40% of its height. "inner" and "outer" are the halves of
        its points by distance from the vertical axis, and "core" and "shell" by distance
        from the centroid.
    poses : str, array of shape (n_poses, 3, 3) or None, default=None
        Turn each cloud these ways before ``features``, and pool each. "half_turns" (2) and
        "quarter_turns" (4) are about z, "flips" (4) are the half turns about each axis, and
        "cube" is all 24. Each set starts with the cloud as given.
    pose_statistics : str or sequence of str, default=("mean", "std")
        How the poses' rows are combined, one block of columns for each: "mean", "std", or
        "first" for the first pose's row.
    normals : int, False or None, default=None
        The first of three columns that turn with the poses. With None, channels that are
        plainly unit vectors are an error; False says that they are not normals.
    memory : path, joblib.Memory or None, default=None
        A folder in which to keep pooled rows, so that a search computes each descriptor once
        for each cloud, whatever the folds and the other descriptors. The rows are the same.
        It applies on the CPU, when every step of ``features`` is one of this package's.
    memory_bytes : float, default=4e9
        The most that the stored rows may take. The oldest make way; no other file is touched.
    backend : {"cpu", "cupy"}, default="cpu"
        Where the kernels run. "cupy" needs an NVIDIA GPU, also takes clouds that are on it, and
        applies to every step of ``features`` that has a ``backend``.
    n_jobs : int or None, default=None
        CPU threads over clouds, ``features`` included. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    features_ : transformer or None
        The fitted clone of ``features``.
    poses_ : ndarray of shape (n_poses, 3, 3), or None
        The poses, as matrices.
    n_features_in_ : int
        Columns in each input cloud.
    n_point_features_ : int
        Columns in each cloud after ``features``.

    Examples
    --------
    >>> import numpy as np
    >>> from skpointfeat import ELMDistanceFieldEmbedder, PointPooling
    >>> clouds = [np.random.default_rng(n).normal(size=(n, 3)) for n in (50, 80)]
    >>> pool = PointPooling(features=ELMDistanceFieldEmbedder(k=7), regions="all")
    >>> pool.fit_transform(clouds).shape
    (2, 40)
    """

    def __init__(
        self,
        *,
        features: Any = None,
        statistics: str | Sequence[str] = STATISTICS,
        regions: str | Sequence[str] = REGIONS,
        poses: Any = None,
        pose_statistics: str | Sequence[str] = ("mean", "std"),
        normals: int | None = None,
        memory: Any = None,
        memory_bytes: float = 4e9,
        backend: str = "cpu",
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.features = features
        self.statistics = statistics
        self.regions = regions
        self.poses = poses
        self.pose_statistics = pose_statistics
        self.normals = normals
        self.memory = memory
        self.memory_bytes = memory_bytes
        self.backend = backend
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: BatchLike, y: Any = None) -> Self:
        """Check the clouds, and fit a clone of ``features`` on a sample of them.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)
        y : sequence of length n_clouds, or None
            Passed on to ``features``.

        Returns
        -------
        self
        """
        self._check_parameters()
        batch = FittingBatch(X, self._takes_gpu_clouds)
        check_normals(self.normals, batch.n_columns)
        features = with_backends(self.features, self.features, self.backend)
        self.features_, self.n_point_features_ = fit_features(features, batch, y)
        self.poses_ = pose_matrices(self.poses)
        self.n_features_in_, self.channel_names_in_ = batch.n_columns, batch.channels
        if folder_of(self.memory) and (obstacle := obstacle_to_reuse(features, self.backend)):
            warnings.warn(f"memory has no effect: {obstacle}.", stacklevel=2)
        return self

    def transform(self, X: BatchLike) -> Floats:
        """Pool each cloud.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)

        Returns
        -------
        ndarray of shape (n_clouds, n_features)
            Float32 if every cloud is.
        """
        return cast(Floats, self._over_batch("_transform", X))

    def _transform(self, clouds: Batch) -> Floats:
        n_regions, n_blocks = len(self._regions()), max(len(self._pose_statistics()), 1)
        width = n_blocks * n_regions * len(self._statistics()) * self.n_point_features_
        dtype = np.result_type(*{float_type(cloud) for cloud in clouds})
        cure = "Use fewer regions, statistics or features."
        check_fits_in_memory(len(clouds) * width * dtype.itemsize, cure, on_gpu(clouds[0]))
        out = library_of(clouds[0]).empty((len(clouds), width), dtype)
        features = with_backends(self.features_, self.features, self.backend)
        uploads = self.backend == "cupy" and (on_gpu(clouds[0]) or stays_on_gpu(features))

        def pool_chunk(chunk: range, n_threads: int = 1) -> None:
            given = upload(take(clouds, chunk)) if uploads else take(clouds, chunk)
            check_all_values(given)
            if self.poses is not None:
                refuse_any_undeclared_normals(given, self.normals)
            out[chunk.start : chunk.stop] = beside(out, rows_of(given))

        with self._pooling(features, dtype) as rows_of:
            if self._uses_gpu(clouds):
                # A pose's features are made from the step's before, while the last pose's are held.
                n_poses = 1 if self.poses_ is None else len(self.poses_)
                per_point = self.n_features_in_ + 3 * self.n_point_features_
                per_cloud = 4 * n_poses * n_regions * len(STATISTICS) * self.n_point_features_
                map_on_gpu(pool_chunk, clouds, self._progress_label, per_point, per_cloud)
            else:
                label, light = self._progress_label, isinstance(rows_of, CachedPooling)
                map_chunks(pool_chunk, clouds, self.n_jobs, label, whole_clouds=True, light=light)
        return cast(Floats, out)

    @contextmanager
    def _pooling(self, features: Any, dtype: Any) -> Iterator[Callable[[Batch], Floats]]:
        """Give a function from checked clouds to their rows, through any cache."""
        settings = RowSettings(
            [REGIONS.index(name) for name in self._regions()],
            [STATISTICS.index(name) for name in self._statistics()],
            self._pose_statistics(),
            self.poses_,
            self.normals,
            can_share_search(features, self.poses_),
            self.backend,
        )
        folder, width = folder_of(self.memory), self.n_point_features_
        if (
            folder
            and not obstacle_to_reuse(features, self.backend)
            and is_as_fitted(features, self.n_features_in_, width)
        ):
            with Store(folder, self.memory_bytes) as store:
                yield CachedPooling(settings.pooler, features, tuple(settings), dtype, store)
        else:
            yield settings.pooler(features, width)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Any:
        """Name the output's columns, such as ``top_max_elm3`` or ``posestd_all_mean_x``."""
        check_is_fitted(self)
        columns = column_names(self.n_features_in_, input_features, self.channel_names_in_)
        if self.features_ is not None:
            try:
                columns = self.features_.get_feature_names_out(columns)
            except AttributeError:
                columns = column_names(self.n_point_features_)
        across = [f"pose{name}_" for name in self._pose_statistics()] or [""]
        parts = product(across, self._regions(), self._statistics(), columns)
        return np.array(["{}{}_{}_{}".format(*part) for part in parts], object)

    def _regions(self) -> list[str]:
        return some_of("regions", self.regions, REGIONS)

    def _statistics(self) -> list[str]:
        return some_of("statistics", self.statistics, STATISTICS)

    def _pose_statistics(self) -> list[str]:
        names = some_of("pose_statistics", self.pose_statistics, POSE_STATISTICS)
        return [] if self.poses is None else names

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_estimator("features", self.features, "transform")
        self._regions()
        self._statistics()
        self._pose_statistics()
        pose_matrices(self.poses)
        check_normals(self.normals)
        folder_of(self.memory)
        check_positive("memory_bytes", self.memory_bytes)
        if self.poses is not None and self.features is None:
            raise ValueError(
                "poses needs features=, since the features must turn with the points. Move the "
                "descriptors there, or pass features=FunctionTransformer() to pool the input."
            )
