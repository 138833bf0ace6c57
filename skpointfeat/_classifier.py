"""The one-line baseline."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.metaestimators import available_if

from ._backends import with_backends
from ._base import CloudEstimator
from ._block_scaler import BlockScaler
from ._cluster import kept_local
from ._descriptions import describe, parts_for
from ._fitting import FittingBatch
from ._labels import AnyLabelClassifier, as_labels, encode, is_plain
from ._normals import check_normals
from ._parameters import (
    check_estimator,
    check_integer,
    check_option,
    check_seed,
    check_up_axis,
    is_among,
    require,
)
from ._ridge import KernelRidgeClassifier
from ._sampler import PointSampler
from ._shape import ROTATIONS, SIZES
from ._strays import StrayPointFilter
from ._typing import BatchLike, Floats, Integers

# The clouds on which the weights are learnt, and the columns kept. Pooling adds its width.
_PRESETS = {"quick": (1000, 3072), "accurate": (2500, 10240)}
# Where each kind of block starts, by the last word of its name.
_START_WEIGHTS = {
    "mean": 1.0,
    "std": 0.8,
    "hand": 0.15,
    "features": 1.0,
    "channels": 1.0,
    "length": 0.3,
    "width": 0.3,
    "height": 0.3,
    "radius": 0,
}
*_SIDES, _RADIUS = (f"shape__{name}" for name in SIZES)
_RADIUS_ALONE = 0.5
# Radii that differ by less than this share are those of normalised clouds.
_LEAST_SIZE_SPREAD = 0.03
_CLOUD_STEPS, _ROW_STEPS = slice(-2), slice(-2, None)


def _head_has(method: str) -> Callable[["PointCloudClassifier"], bool]:
    def check(model: "PointCloudClassifier") -> bool:
        head = model.pipeline_[-1] if hasattr(model, "pipeline_") else model.estimator
        return head is None or hasattr(head, method)

    return check


def _sizes_differ(log_radii: Floats, codes: Integers) -> bool:
    """Look past the few radii that cleaning has changed, but not past a rare class."""
    medians = [np.median(log_radii[codes == code]) for code in np.unique(codes)]
    return bool(np.ptp([*np.quantile(log_radii, [0.05, 0.95]), *medians]) > _LEAST_SIZE_SPREAD)


class PointCloudClassifier(AnyLabelClassifier, CloudEstimator):
    """Classify whole clouds, with defaults that need no tuning.

    Each cloud is thinned, cleared of stray points and described by :class:`ShapeEmbedder`.
    Channels after x, y and z are pooled over regions. ``fit`` learns how much each part of the
    description counts, and kernel ridge regression gives the class. Position is ignored.

    Parameters
    ----------
    preset : {"quick", "accurate"}, default="quick"
        "accurate" measures more at each point, adds pooled ELM embeddings and learns the
        weights on more clouds. It takes about three times as long.
    rotation : {"z", "any", None}, default="z"
        What the class must not depend on: the heading, or any rotation. None is for data
        with a fixed heading; it can tell headings apart.
    up_axis : {"x", "y", "z"}, default="z"
        The vertical axis. Not used when ``rotation="any"``.
    size : "auto" or bool, default="auto"
        Whether a cloud's real size counts, so that all clouds must be in the same units. With
        "auto", it does if it clearly helps on the training clouds, unless nine in ten of their
        radii, and every class's median, are within 3% of each other.
    features : transformer or None, default=None
        Per-point features to pool. They replace the shape's description with "quick", and the
        ELM embeddings with "accurate".
    estimator : classifier or None, default=None
        The head, which gets centred and scaled rows. None is :class:`KernelRidgeClassifier`,
        whose probabilities are calibrated. Another head gives its own, if it has any.
    n_points : int, default=1024
        Larger clouds are cut to a random subsample of this size.
    normals : int, False or None, default=None
        The first of three columns that turn with the points. With None, channels that are
        plainly unit vectors are an error; False says that they are not normals.
    random_state : int, RandomState or None, default=0
        Seeds the subsamples, and the default features and head.
    backend : {"cpu", "cupy"}, default="cpu"
        Where distance fields are measured and features are pooled. The rest runs on the CPU,
        so clouds must be in main memory.
    n_jobs : int or None, default=-1
        Threads for the features. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    pipeline_ : Pipeline
        The fitted steps: "sample", "clean", "describe", "weigh" and "classify". Labels
        other than text, integers and booleans reach it as indices into ``classes_``. Called
        directly, it runs on the CPU.
    uses_size_ : bool
        Whether predictions depend on a cloud's size.
    classes_ : ndarray of shape (n_classes,)
        The labels, which may be of any hashable type.
    n_features_in_ : int
        Columns in each input cloud.

    Examples
    --------
    >>> from skpointfeat import PointCloudClassifier
    >>> from skpointfeat.datasets import make_shapes
    >>> clouds, labels = make_shapes(60, classes=["mug", "lamp", "table"])
    >>> PointCloudClassifier().fit(clouds[:40], labels[:40]).score(clouds[40:], labels[40:])
    1.0
    """

    _takes_gpu_clouds = False

    def __init__(
        self,
        *,
        preset: str = "quick",
        rotation: str | None = "z",
        up_axis: str = "z",
        size: str | bool = "auto",
        features: Any = None,
        estimator: Any = None,
        n_points: int = 1024,
        normals: int | None = None,
        random_state: Any = 0,
        backend: str = "cpu",
        n_jobs: int | None = -1,
        verbose: bool | int = False,
    ) -> None:
        self.preset = preset
        self.rotation = rotation
        self.up_axis = up_axis
        self.size = size
        self.features = features
        self.estimator = estimator
        self.n_points = n_points
        self.normals = normals
        self.random_state = random_state
        self.backend = backend
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: BatchLike, y: Any) -> Self:
        """Learn the classes.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)
        y : sequence of length n_clouds

        Returns
        -------
        self
        """
        self._check_parameters()
        batch = FittingBatch(X)
        labels = as_labels(y, len(batch.clouds))
        classes, codes = encode(labels)
        labels = labels if is_plain(labels) else codes
        pipeline = self._build_pipeline(batch.n_columns > 3)
        with batch.numbered(), kept_local():
            pipeline[_CLOUD_STEPS].fit(batch.sample, labels[batch.indices])
        pipeline["sample"].channel_names_in_ = batch.channels
        # Step by step, so that the unscaled rows are freed before the head is fitted.
        rows = describe(self, pipeline, batch.clouds, fitting=True)
        self._fit_weights(weigh := pipeline["weigh"], pipeline["describe"], rows, codes)
        rows = weigh.transform(rows)
        if self.estimator is None:
            pipeline["classify"].set_params(alpha=weigh.alpha_, gamma=weigh.gamma_)
        pipeline["classify"].fit(rows, labels)
        self.uses_size_ = any(weigh.weights_.get(name, 0) > 0 for name in _SIDES)
        self.pipeline_, self.classes_ = pipeline, classes
        self.n_features_in_, self.channel_names_in_ = batch.n_columns, batch.channels
        return self

    def predict(self, X: BatchLike) -> Any:
        """Give each cloud's class."""
        predicted = self._ask_head("predict", X)
        return self.classes_[np.searchsorted(self.pipeline_.classes_, predicted)]

    @available_if(_head_has("predict_proba"))
    def predict_proba(self, X: BatchLike) -> Any:
        """Give (n_clouds, n_classes) probabilities, in the order of ``classes_``."""
        return self._ask_head("predict_proba", X)

    @available_if(_head_has("decision_function"))
    def decision_function(self, X: BatchLike) -> Any:
        """Give the head's scores: one for each class, or one in all for two classes."""
        return self._ask_head("decision_function", X)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("preset", self.preset, _PRESETS)
        check_option("rotation", self.rotation, ROTATIONS)
        valid = isinstance(self.size, bool | np.bool_) or is_among(self.size, ["auto"])
        require(valid, "size", self.size, '"auto", True or False')
        check_up_axis(self.up_axis)
        check_estimator("features", self.features, "transform")
        check_estimator("estimator", self.estimator, "predict")
        check_integer("n_points", self.n_points, 1)
        check_normals(self.normals)
        check_seed(self.random_state)

    def _build_pipeline(self, has_channels: bool) -> Pipeline:
        seed = self.random_state
        head = (
            KernelRidgeClassifier(random_state=seed) if self.estimator is None else self.estimator
        )
        steps = {
            "sample": PointSampler(
                n_points=self.n_points, method="random", upsample=False, random_state=seed
            ),
            "clean": StrayPointFilter(),
            "describe": FeatureUnion(list(parts_for(self, has_channels).items())),
            "weigh": BlockScaler(random_state=seed),
            "classify": head,
        }
        pipeline = with_backends(clone(Pipeline(list(steps.items()))), None)
        # Whatever the global setting was in fit, the steps must still agree in predict.
        pipeline[:-1].set_output(transform="default")
        return pipeline

    def _fit_weights(self, weigh: BlockScaler, union: FeatureUnion, rows: Floats, y: Any) -> None:
        blocks, (max_rows, max_columns) = {}, _PRESETS[self.preset]
        for name, part in union.transformer_list:
            if isinstance(part, Pipeline):
                blocks[name] = part["scale"].n_features_in_
                max_columns += blocks[name]
            else:
                blocks |= {f"{name}__{block}": width for block, width in part.blocks_.items()}
        weights = {name: _START_WEIGHTS[name.split("_")[-1]] for name in blocks}
        weigh.set_params(blocks=blocks, max_rows=max_rows, max_columns=max_columns)
        if self.size == "auto":
            # The sides also tell proportions, so only the radius can show that size helps.
            log_radii = rows[:, sum(union["shape"].blocks_.values()) - 1]
            varies = _sizes_differ(log_radii, y)
            trial = weights | dict.fromkeys(_SIDES, 0) | {_RADIUS: _RADIUS_ALONE * varies}
            if (
                not weigh.set_params(weights=trial, optional=[_RADIUS])
                .fit(rows, y)
                .weights_[_RADIUS]
            ):
                return
        weigh.set_params(weights=weights, optional=()).fit(rows, y)

    def _ask_head(self, method: str, X: BatchLike) -> Any:
        clouds = self._check_fitted_for(X)
        rows = describe(self, self.pipeline_, clouds, fitting=False)
        return getattr(self.pipeline_[_ROW_STEPS], method)(rows)
