"""The embedding paper's networks, as estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._fitting import FittingBatch, fit_features
from .._parameters import check_estimator
from .._typing import Floats
from . import _presets
from ._classification import Classifier
from ._head import Head
from ._inputs import Inputs
from ._mlp_modules import PointMLP, SegmentationPointMLP
from ._segmentation import SEGMENTER_PARAMETERS, Segmenter
from ._settings import SHARED_PARAMETERS

_PARAMETERS = f"""features : transformer, optional
        Run on a few clouds at a time, after augmentation. Without it, the network takes the
        columns that it is given.
    {SHARED_PARAMETERS}"""
_REFERENCES = """References
    ----------
    K. Fujiwara and T. Hashimoto, "Neural implicit embedding for point cloud analysis",
    CVPR 2020."""


@dataclass(kw_only=True, repr=False, eq=False)
class _OnFeatures(Head):
    features: Any = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_estimator("features", self.features, "transform")

    def _has_outside_features(self) -> bool:
        return self.features is None and self.n_features_in_ > self._n_declared_columns()

    def _set_up_network(self, inputs: Inputs, posed: list[Floats], y: Any) -> dict[str, Any]:
        labels = y if self._per_point else np.array(y)
        batch = FittingBatch(posed, gpu=True)
        self.features_, inputs.n_columns = fit_features(self.features, batch, labels)
        inputs.features = self.features_
        return dict(self.settings_["module"])


@dataclass(kw_only=True, repr=False, eq=False)
class PointMLPClassifier(_OnFeatures, Classifier):
    __doc__ = f"""Classify clouds with shared layers on per-point features, and a pool.

    Parameters
    ----------
    {_PARAMETERS}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    features_ : transformer or None
    net_ : skorch.NeuralNet
        Its ``module_`` is a :class:`PointMLP`, and its ``history`` has each epoch's losses.

    {_REFERENCES}

    Examples
    --------
    >>> from skpointfeat import ELMDistanceFieldEmbedder
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.nn import PointMLPClassifier
    >>> clouds, labels = make_shapes(40, 64, classes=["cup", "table"])
    >>> model = PointMLPClassifier(features=ELMDistanceFieldEmbedder(), max_epochs=10)
    >>> model.fit(clouds[:30], labels[:30]).score(clouds[30:], labels[30:])
    1.0
    """

    _presets, _modules = _presets.MLP_CLASSIFIER, (PointMLP,)


@dataclass(kw_only=True, repr=False, eq=False)
class PointMLPSegmenter(_OnFeatures, Segmenter):
    __doc__ = f"""Label points from their own features and their cloud's pooled ones.

    Parameters
    ----------
    {_PARAMETERS}
    {SEGMENTER_PARAMETERS}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    parts_ : dict or None
        Each category's classes.
    features_ : transformer or None
    net_ : skorch.NeuralNet
        Its ``module_`` is a :class:`SegmentationPointMLP`.

    {_REFERENCES}

    Examples
    --------
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.nn import PointMLPSegmenter
    >>> clouds, _, parts = make_shapes(8, 64, classes=["table"], return_parts=True)
    >>> PointMLPSegmenter(max_epochs=2).fit(clouds, parts).predict(clouds).shape
    (8, 64)
    """

    _presets, _modules = _presets.MLP_SEGMENTER, (SegmentationPointMLP,)
