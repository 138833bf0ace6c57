"""One row of statistics for each cloud."""

from collections.abc import Sequence
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from ._base import CloudEstimator
from ._errors import CloudError, numbered
from ._kernels.local import centre
from ._kernels.regions import REGIONS, region_members
from ._kernels.statistics import STATISTICS, column_statistics
from ._mapping import fitting_sample, map_chunks, take
from ._normals import check_normals, refuse_undeclared_normals
from ._parameters import check_estimator, some_of
from ._poses import in_pose, pose_matrices
from ._typing import Batch, BatchLike, Floats
from ._validation import (
    as_floats,
    check_batch,
    check_fits_in_memory,
    check_values,
    column_names,
    float_type,
)

# Descriptors are good to float32, so poses that differ by less than this share agree.
_POSE_NOISE = 2.0**-18


class PointPooling(TransformerMixin, CloudEstimator):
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
        Turn each cloud these ways before ``features``, and give the mean and then the
        standard deviation of the rows. "half_turns" (2) and "quarter_turns" (4) are about
        z, "flips" (4) are the half turns about each axis, and "cube" is all 24.
    normals : int, False or None, default=None
        The first of three columns that turn with the poses. With None, channels that are
        plainly unit vectors are an error; False says that they are not normals.
    n_jobs : int or None, default=None
        Threads over clouds, ``features`` included. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    features_ : transformer or None
        The fitted clone of ``features``.
    poses_ : ndarray of shape (n_poses, 3, 3)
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
        normals: int | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.features = features
        self.statistics = statistics
        self.regions = regions
        self.poses = poses
        self.normals = normals
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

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
        clouds = check_batch(X)
        n_columns = n_described = clouds[0].shape[1]
        check_normals(self.normals, n_columns)
        features = None
        if self.features is not None:
            sample = fitting_sample(clouds)
            labels = None if y is None else _safe_indexing(y, sample)
            with numbered(sample):
                features = clone(self.features).fit(take(clouds, sample), labels)
            smallest = [min(sample, key=lambda index: len(clouds[index]))]
            with numbered(smallest):
                n_described = _describe(features, take(clouds, smallest), None)[0].shape[1]
        self.features_, self.poses_ = features, pose_matrices(self.poses)
        self.n_features_in_, self.n_point_features_ = n_columns, n_described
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
        clouds = self._check_fitted_for(X)
        regions = [REGIONS.index(name) for name in self._regions()]
        statistics = [STATISTICS.index(name) for name in self._statistics()]
        width = min(len(self.poses_), 2) * len(regions) * len(statistics) * self.n_point_features_
        dtype = np.result_type(*{float_type(cloud) for cloud in clouds})
        check_fits_in_memory(
            len(clouds) * width * dtype.itemsize, "Use fewer regions, statistics or features."
        )
        out = np.empty((len(clouds), width), dtype)

        def pool_chunk(chunk: range, n_threads: int) -> None:
            given = take(clouds, chunk)
            self._check_clouds(given)
            rows = [
                [
                    _pool(as_floats(cloud), regions)[:, statistics].ravel()
                    for cloud in self._described(given, pose)
                ]
                for pose in self.poses_
            ]
            out[chunk.start : chunk.stop] = _across_poses(np.array(rows))

        map_chunks(pool_chunk, clouds, self.n_jobs, self._progress_label, whole_clouds=True)
        return out

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Any:
        """Name the output's columns, such as ``top_max_elm3`` or ``posestd_all_mean_x``."""
        check_is_fitted(self)
        columns = column_names(self.n_features_in_, input_features)
        if self.features_ is not None:
            try:
                columns = self.features_.get_feature_names_out(columns)
            except AttributeError:
                columns = column_names(self.n_point_features_)
        across = ["posemean_", "posestd_"] if len(self.poses_) > 1 else [""]
        parts = product(across, self._regions(), self._statistics(), columns)
        return np.array(["{}{}_{}_{}".format(*part) for part in parts], object)

    def _regions(self) -> list[str]:
        return some_of("regions", self.regions, REGIONS)

    def _statistics(self) -> list[str]:
        return some_of("statistics", self.statistics, STATISTICS)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_estimator("features", self.features, "transform")
        self._regions()
        self._statistics()
        pose_matrices(self.poses)
        check_normals(self.normals)
        if self.poses is not None and self.features is None:
            raise ValueError(
                "poses needs features=, since the features must turn with the points. Move the "
                "descriptors there, or pass features=FunctionTransformer() to pool the input."
            )

    def _check_clouds(self, clouds: Batch) -> None:
        for index, cloud in enumerate(clouds):
            with numbered([index]):
                check_values(cloud)
                if self.poses is not None:
                    refuse_undeclared_normals(cloud, self.normals)

    def _described(self, clouds: Batch, pose: Floats) -> Batch:
        if self.features_ is None:
            return clouds
        if self.poses is not None:
            turned = [in_pose(as_floats(cloud), pose, self.normals) for cloud in clouds]
            clouds = np.stack(turned) if isinstance(clouds, np.ndarray) else turned
        return _describe(self.features_, clouds, self.n_point_features_)


def _describe(features: Any, clouds: Batch, n_columns: int | None) -> Batch:
    described = features.transform(clouds)
    if len(described) != len(clouds) or np.ndim(described[0]) != 2:
        raise ValueError(
            "features must give one (n_points, 3 + channels) array for each cloud. "
            "Steps that work on pooled rows go after PointPooling."
        )
    try:
        return check_batch(described, n_columns or np.shape(described[0])[1])
    except CloudError as error:
        raise CloudError(
            f"{error.problem} This is in the output of features.", error.index
        ) from None


def _pool(cloud: Floats, regions: list[int]) -> Floats:
    """Give (regions, STATISTICS, columns)."""
    points, _, _, tolerance = centre(cloud)
    values = np.array(cloud, np.float64, order="C")
    values[:, :3] = points
    pooled = column_statistics(values, region_members(points, tolerance)[regions])
    # A scaler would blow up the rounding left where a coordinate's statistic is truly zero.
    pooled[..., :3][np.abs(pooled[..., :3]) <= tolerance] = 0
    return pooled


def _across_poses(rows: Floats) -> Floats:
    """Reduce (poses, clouds, columns) to each cloud's means and then deviations."""
    if len(rows) == 1:
        return np.asarray(rows[0])
    noise = _POSE_NOISE * np.abs(rows).max(axis=0)
    return np.hstack(
        [np.where(np.abs(part) <= noise, 0, part) for part in (rows.mean(0), rows.std(0))]
    )
