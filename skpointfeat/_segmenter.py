"""A class for each point of a scan, without torch."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.metaestimators import available_if

from ._allocation import check_fits_in_memory
from ._backends import with_backends
from ._base import CloudEstimator
from ._context import Thinned
from ._errors import numbered
from ._fitting import FittingBatch, fit_features
from ._kernels.selection import spread_evenly
from ._kernels.tree import Tree, build_tree
from ._mapping import take
from ._normals import check_normals, refuse_undeclared_normals
from ._parameters import (
    check_estimator,
    check_flag,
    check_integer,
    check_seed,
    check_up_axis,
    draw_seeds,
    require,
)
from ._point_head import class_shares, fit_head, one_blas_thread, sample_points
from ._point_labels import as_point_labels, check_ignore_label, encode_targets
from ._point_tables import PointTables, centred
from ._portions import joined, map_portions
from ._poses import UPRIGHT, in_pose
from ._scan_scales import scan_features, smallest_radius
from ._typing import Batch, BatchLike, Floats, Integers
from ._validation import as_floats
from .metrics import scene_miou_scorer

_POINTS_TO_FIT_FEATURES, _SCANS_FOR_RADIUS = 2**14, 9


class PointCloudSegmenter(CloudEstimator):
    """Give each point of a street, aerial or indoor scan a class.

    A classifier first labels a thinned copy of the scan. A second one then labels every point,
    from its features and the classes that the first saw around it. Channels after x, y and z
    count as features. Coordinates do not, so nothing depends on where a scan stands.

    It is no scikit-learn classifier: cross-validation would try to stratify its ragged ``y``.
    To validate on a single scan, see :func:`spatial_blocks`.

    Parameters
    ----------
    features : transformer or None, default=None
        The per-point features. None is :class:`CovarianceFeatures` at six radii, which ``fit``
        chooses in the data's own units. Descriptors, and pipelines of them, run one tile at a
        time. Any other transformer gets a whole scan.
    estimator : classifier or None, default=None
        Any scikit-learn classifier that takes real numbers. It gets the classes as indices into
        ``classes_``. None is a small neural network on standardised rows.
    ignore_label : label or None, default=-1
        Marks points that are neither trained on nor scored. They still shape their neighbours'
        features.
    context : bool, default=True
        Whether to label the thinned copy first. Without it there is one classifier.
    n_per_class : int, default=20_000
        Train on a random sample of at most this many points of each class.
    up_axis : {"x", "y", "z"}, default="z"
        The vertical axis.
    normals : int, False or None, default=None
        The first of three columns that turn with ``up_axis``. With None, channels that are
        plainly unit vectors are then an error; False says that they are not normals.
    random_state : int, RandomState or None, default=0
        Seeds the sample and the default classifier.
    n_jobs : int or None, default=-1
        Threads, over scans and within a large one. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    radius_ : float
        The smallest default radius, which is also the side of the thinned copy's voxels.
    features_ : transformer
        The fitted features.
    estimator_ : classifier
        The fitted classifier of every point.
    context_estimator_ : classifier or None
        That of the thinned copy.
    class_weights_ : ndarray of shape (n_classes,)
        What the classifier's probabilities are multiplied by. They undo half of the sample's
        bias to rare classes, on a log scale, which suits IoU.
    n_features_in_ : int
        Columns in each input cloud.
    n_point_features_ : int
        Columns in each cloud after ``features``.

    Examples
    --------
    >>> import numpy as np
    >>> from skpointfeat import PointCloudSegmenter
    >>> random = np.random.default_rng(0)
    >>> def street():
    ...     road, wall = random.random((2, 1000, 3)) * [[[20, 8, 0]], [[20, 0, 6]]]
    ...     return np.vstack([road, wall])
    >>> labels = np.repeat(["road", "wall"], 1000)
    >>> model = PointCloudSegmenter().fit([street()], [labels])
    >>> model.score([street() + [5e5, 5e6, 80]], [labels]) > 0.95
    True
    """

    def __init__(
        self,
        *,
        features: Any = None,
        estimator: Any = None,
        ignore_label: Any = -1,
        context: bool = True,
        n_per_class: int = 20_000,
        up_axis: str = "z",
        normals: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        verbose: bool | int = False,
    ) -> None:
        self.features = features
        self.estimator = estimator
        self.ignore_label = ignore_label
        self.context = context
        self.n_per_class = n_per_class
        self.up_axis = up_axis
        self.normals = normals
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: BatchLike, y: Any) -> Self:
        """Learn the radii and the classes.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)
        y : sequence of length n_clouds
            An array of point labels for each cloud.

        Returns
        -------
        self
        """
        self._check_parameters()
        # Work on a copy, so that a failed fit leaves no mixture of two models.
        fitted = type(self)(**self.get_params(deep=False))
        fitted._fit(FittingBatch(X), y)
        self.__dict__.update(fitted.__dict__)
        return self

    def predict(self, X: BatchLike) -> Batch:
        """Give every point's class, in order: a 2-D array for a 3-D array, else a list."""
        return cast(Batch, self._over_batch("_predict", X))

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: BatchLike) -> Batch:
        """Give each cloud's (n_points, n_classes) probabilities, in the order of ``classes_``."""
        return cast(Batch, self._over_batch("_predict_proba", X))

    def score(self, X: BatchLike, y: Any) -> float:
        """Give the mean IoU over the classes, with all points pooled."""
        return scene_miou_scorer(self, X, y)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_estimator("features", self.features, "transform")
        check_estimator("estimator", self.estimator, "predict")
        valid = not isinstance(self.estimator, BaseEstimator) or is_classifier(self.estimator)
        require(valid, "estimator", self.estimator, "a classifier")
        check_ignore_label(self.ignore_label)
        check_flag("context", self.context)
        check_integer("n_per_class", self.n_per_class, 1)
        check_up_axis(self.up_axis)
        check_normals(self.normals)
        check_seed(self.random_state)

    def _fit(self, batch: FittingBatch, y: Any) -> None:
        check_normals(self.normals, batch.n_columns)
        self.n_features_in_, self.channel_names_in_ = batch.n_columns, batch.channels
        labels = as_point_labels(y, batch.clouds)
        self.classes_, codes = encode_targets(labels, self.ignore_label)
        self.radius_ = self._learn_radius(batch.clouds)
        with batch.numbered():
            self._fit_features(batch.sample, [labels[index] for index in batch.indices])
        seeds = draw_seeds(self.random_state, 3)
        rows, share_drawn = sample_points(codes, self.n_per_class, seeds[0])
        targets = np.concatenate([own[r] for own, r in zip(codes, rows, strict=True)], dtype=int)
        self.class_weights_, self.context_estimator_ = share_drawn**-0.5, None

        def fit_round(thinned: bool, seed: int) -> Any:
            work = partial(self._training_tables, thinned)
            label = self._progress_label
            tables = joined(map_portions(work, batch.clouds, self.n_jobs, label, [codes, rows]))
            return fit_head(self.estimator, np.vstack(tables), targets, seed)

        if self.context:
            self.context_estimator_ = fit_round(True, seeds[1])
        self.estimator_ = fit_round(False, seeds[2])

    def _learn_radius(self, clouds: Batch) -> float:
        chosen = spread_evenly(min(len(clouds), _SCANS_FOR_RADIUS), len(clouds)).tolist()
        with numbered(chosen):
            found = joined(map_portions(self._radii, take(clouds, chosen), self.n_jobs, None))
        radii, sizes = zip(*found, strict=True)
        # Two digits, so that rounding in the coordinates does not change the model.
        return float(f"{np.quantile(radii, 0.5, method='inverted_cdf', weights=sizes):.2g}") or 1.0

    def _radii(self, X: BatchLike) -> list[tuple[float, int]]:
        def measure(_: int, cloud: Floats, n_threads: int) -> tuple[float, int]:
            return smallest_radius(build_tree(self._upright(cloud), n_threads)), len(cloud)

        return self._map_clouds(measure, self._check_shapes(X), quiet=True)

    def _fit_features(self, sample: Batch, labels: list[Any]) -> None:
        as_point_labels(labels, sample)
        steps = [-(-len(cloud) // _POINTS_TO_FIT_FEATURES) for cloud in sample]

        def thin(index: int, cloud: Floats, _: int) -> Floats:
            return centred(self._upright(cloud[:: steps[index]]))

        self.features_, self.n_point_features_ = fit_features(
            scan_features(self.radius_) if self.features is None else self.features,
            FittingBatch(self._map_clouds(thin, sample, quiet=True)),
            [own[::step] for own, step in zip(labels, steps, strict=True)],
        )
        accepted = "a transformer that leaves columns after x, y and z"
        require(self.n_point_features_ > 3, "features", self.features, accepted)

    def _upright(self, cloud: Floats) -> Floats:
        if self.up_axis == "z":
            return cloud
        refuse_undeclared_normals(cloud, self.normals)
        return in_pose(as_floats(cloud), UPRIGHT[self.up_axis], self.normals)

    def _training_tables(
        self, thinned: bool, X: BatchLike, codes: list[Integers], rows: list[Integers]
    ) -> list[Floats]:
        """Give each scan's table for its sampled rows or, if ``thinned``, for their voxels."""
        clouds = self._check_shapes(X)
        as_point_labels(codes, clouds)
        tables = self._point_tables()

        def tabulate(index: int, cloud: Floats, n_threads: int) -> Floats | None:
            cloud, own = self._upright(cloud), rows[index]
            if len(own) == 0:
                return None
            if thinned:
                thin = Thinned(cloud, build_tree(cloud, n_threads), self.radius_)
                cloud, own = thin.cloud, thin.voxel_of[own]
            tree = build_tree(cloud, n_threads)
            extend = self._context_of(tables, cloud, tree, n_threads)
            return tables.at(own, cloud, tree, n_threads, extend)

        with one_blas_thread():
            found = self._map_clouds(tabulate, clouds, quiet=True)
        return [table for table in found if table is not None]

    def _point_tables(self) -> PointTables:
        return PointTables(with_backends(self.features_, self.features), self.n_point_features_)

    def _context_of(
        self, tables: PointTables, cloud: Floats, tree: Tree, n_threads: int
    ) -> Callable[[Integers, Floats], Floats]:
        """Give a function that appends the surroundings' class shares to some rows' table."""
        if self.context_estimator_ is None:
            return lambda rows, table: table
        thin = Thinned(cloud, tree, self.radius_)
        shares = np.empty((len(thin.cloud), len(self.classes_)), np.float32)

        def label(rows: Integers, table: Floats) -> None:
            shares[rows] = class_shares(self.context_estimator_, table)

        list(tables.map(label, thin.cloud, build_tree(thin.cloud, n_threads), n_threads))
        around = thin.surroundings(shares, n_threads)
        return lambda rows, table: np.hstack([table, around(rows)])

    def _label_points(
        self, clouds: Batch, reduce: Callable[[Floats], Any], shape: tuple[int, ...], dtype: Any
    ) -> Batch:
        """Give ``reduce(weighted class shares)`` for each point, as items of ``shape``."""
        tables = self._point_tables()

        def label_scan(_: int, cloud: Floats, n_threads: int) -> Any:
            cloud, out = self._upright(cloud), np.empty((len(cloud), *shape), dtype)
            tree = build_tree(cloud, n_threads)
            extend = self._context_of(tables, cloud, tree, n_threads)

            def label(rows: Integers, table: Floats) -> None:
                shares = class_shares(self.estimator_, extend(rows, table))
                out[rows] = reduce(shares * self.class_weights_)

            list(tables.map(label, cloud, tree, n_threads))
            return out

        with one_blas_thread():
            labelled = self._map_clouds(label_scan, clouds)
        return np.stack(labelled) if isinstance(clouds, np.ndarray) else labelled

    def _predict(self, clouds: Batch) -> Batch:
        classes = self.classes_
        return self._label_points(clouds, lambda p: classes[p.argmax(axis=1)], (), classes.dtype)

    def _predict_proba(self, clouds: Batch) -> Batch:
        shape = (len(self.classes_),)
        check_fits_in_memory(8 * sum(map(len, clouds)) * shape[0], "Pass fewer clouds at a time.")
        return self._label_points(clouds, lambda p: p / p.sum(axis=1, keepdims=True), shape, float)
