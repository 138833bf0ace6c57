"""The one-line baseline."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.metaestimators import available_if

from ._aligner import CanonicalPoseAligner
from ._backends import with_backends
from ._base import CloudEstimator
from ._cluster import kept_local
from ._elm import ELMDistanceFieldEmbedder
from ._labels import AnyLabelClassifier, as_labels, encode, is_plain
from ._normals import check_normals
from ._parameters import check_estimator, check_integer, check_option, check_seed, draw_seeds
from ._pooling import PointPooling
from ._portions import map_portions
from ._ridge import KernelRidgeClassifier
from ._sampler import PointSampler
from ._scaler import PoseScaler
from ._strays import StrayPointFilter
from ._streaming import FittingBatch
from ._typing import Batch, BatchLike, Floats

_RADII = (0.15, 0.5)
# For each rotation: the poses, and the weight of each way to combine them. A fixed heading
# is kept as the first pose, yet objects of a class seldom all face one way.
_POSES: dict[str | None, tuple[str, dict[str, float]]] = {
    None: ("quarter_turns", {"mean": 1, "std": 1, "first": 0.5}),
    "z": ("quarter_turns", {"mean": 1, "std": 1}),
    "any": ("flips", {"mean": 1, "std": 1}),
}
_CLOUD_STEPS, _ROW_STEPS = slice(-2), slice(-2, None)


def _head_has(method: str) -> Callable[["PointCloudClassifier"], bool]:
    return lambda self: self.estimator is None or hasattr(self.estimator, method)


class PointCloudClassifier(AnyLabelClassifier, CloudEstimator):
    """Classify whole clouds, with defaults that need no tuning.

    Each cloud is thinned, cleared of stray points and aligned. Its ELM features are pooled
    over regions and poses, and kernel ridge regression gives the class. Position and size
    are ignored. Channels after x, y and z are pooled along with the features.

    Parameters
    ----------
    rotation : {"z", "any", None}, default="z"
        What the class must not depend on: the heading, or any rotation. None is for data
        with a fixed heading; it can tell headings apart.
    up_axis : {"x", "y", "z"}, default="z"
        The vertical axis. Not used when ``rotation="any"``.
    features : transformer or None, default=None
        The per-point features. None is ELM embeddings at two radii.
    estimator : classifier or None, default=None
        The head, which gets standardised rows. None is :class:`KernelRidgeClassifier`,
        whose probabilities are calibrated. Another head gives its own, if it has any.
    n_points : int, default=1024
        Larger clouds are cut to a random subsample of this size.
    normals : int, False or None, default=None
        The first of three columns that turn with the points. With None, channels that are
        plainly unit vectors are an error; False says that they are not normals.
    random_state : int, RandomState or None, default=0
        Seeds the subsample, and the default features and head.
    backend : {"cpu", "cupy"}, default="cpu"
        Where clouds are aligned, described and pooled. They are thinned and cleared on the CPU,
        so they must be in main memory.
    n_jobs : int or None, default=-1
        Threads for the features. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    pipeline_ : Pipeline
        The fitted steps: "sample", "clean", "align", "pool", "scale" and "classify". Labels
        other than text, integers and booleans reach it as indices into ``classes_``. Called
        directly, it runs on the CPU.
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
        rotation: str | None = "z",
        up_axis: str = "z",
        features: Any = None,
        estimator: Any = None,
        n_points: int = 1024,
        normals: int | None = None,
        random_state: Any = 0,
        backend: str = "cpu",
        n_jobs: int | None = -1,
        verbose: bool | int = False,
    ) -> None:
        self.rotation = rotation
        self.up_axis = up_axis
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
        pipeline = self._build_pipeline()
        with batch.numbered(), kept_local():
            pipeline[_CLOUD_STEPS].fit(batch.sample, labels[batch.indices])
        pipeline["sample"].channel_names_in_ = batch.channels
        # Step by step, so that the unscaled rows are freed before the head is fitted.
        rows = pipeline["scale"].fit_transform(self._pooled(pipeline, batch.clouds))
        pipeline["classify"].fit(rows, labels)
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
        check_option("rotation", self.rotation, _POSES)
        check_option("up_axis", self.up_axis, ["x", "y", "z"])
        check_estimator("features", self.features, "transform")
        check_estimator("estimator", self.estimator, "predict")
        check_integer("n_points", self.n_points, 1)
        check_normals(self.normals)
        check_seed(self.random_state)

    def _default_features(self) -> Pipeline:
        seeds = draw_seeds(self.random_state, len(_RADII))
        return make_pipeline(
            *(
                ELMDistanceFieldEmbedder(k=16, m=64, radius=radius, random_state=seed)
                for radius, seed in zip(_RADII, seeds, strict=True)
            )
        )

    def _build_pipeline(self) -> Pipeline:
        seed, (poses, weights) = self.random_state, _POSES[self.rotation]
        align = CanonicalPoseAligner(
            method=None if self.rotation is None else "distance_field",
            up_axis=None if self.rotation == "any" else self.up_axis,
            normals=self.normals,
        )
        features = self._default_features() if self.features is None else self.features
        head = (
            KernelRidgeClassifier(random_state=seed) if self.estimator is None else self.estimator
        )
        steps = {
            "sample": PointSampler(
                n_points=self.n_points, method="random", upsample=False, random_state=seed
            ),
            "clean": StrayPointFilter(),
            "align": align,
            "pool": PointPooling(
                features=features, poses=poses, pose_statistics=tuple(weights), normals=self.normals
            ),
            "scale": PoseScaler(weights=tuple(weights.values())),
            "classify": head,
        }
        pipeline = with_backends(clone(Pipeline(list(steps.items()))), None)
        # Whatever the global setting was in fit, the steps must still agree in predict.
        pipeline["pool"].set_output(transform="default")
        pipeline["scale"].set_output(transform="default")
        return pipeline

    def _pooled(self, pipeline: Pipeline, clouds: Batch) -> Floats:
        steps = Pipeline([(name, copy(step)) for name, step in pipeline[_CLOUD_STEPS].steps])
        for _, step in steps.steps:
            step.n_jobs = self.n_jobs
        steps["align"].backend = steps["pool"].backend = self.backend
        steps["pool"].features = with_backends(steps["pool"].features, self.features)
        # Each step before pooling copies its input, so even a batch in memory goes in portions.
        return np.vstack(map_portions(steps.transform, clouds, self.n_jobs, self._progress_label))

    def _ask_head(self, method: str, X: BatchLike) -> Any:
        clouds = self._check_fitted_for(X)
        return getattr(self.pipeline_[_ROW_STEPS], method)(self._pooled(self.pipeline_, clouds))
