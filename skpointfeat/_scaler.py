"""Standardising rows that were pooled over poses."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._base import StoredEstimator
from ._parameters import as_number_array, is_positive, require
from ._typing import Floats
from ._validation import ROW_TYPES


class PoseScaler(OneToOneFeatureMixin, TransformerMixin, StoredEstimator):
    """Standardise the rows of a :class:`PointPooling` that has several poses.

    A feature's mean and deviation over poses are divided by one scale: its deviation over
    all clouds and poses. Scaling the two apart would give full weight to the deviation of a
    feature that hardly changes with pose, which is mostly noise.

    Parameters
    ----------
    weights : sequence of float, default=(1, 1)
        A factor for each block of ``pose_statistics``, which must start with "mean" and
        "std". Later blocks share their scale.
    clip : float or None, default=None
        The most that a result may differ from zero, so that one odd value cannot swamp a row.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_features,)
        What each column loses, and is then divided by.
    n_features_in_ : int
        Columns in each row.

    Examples
    --------
    >>> from skpointfeat import PoseScaler
    >>> PoseScaler().fit_transform([[-3, 4], [3, 4]])
    array([[-0.6,  0. ],
           [ 0.6,  0. ]])
    """

    def __init__(self, *, weights: Sequence[float] = (1, 1), clip: float | None = None) -> None:
        self.weights = weights
        self.clip = clip

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the scales from (n_clouds, n_features) rows."""
        weights = as_number_array(self.weights, ())
        valid = weights is not None and weights.size >= 2 and (weights > 0).all()
        require(valid, "weights", self.weights, "two or more positive numbers")
        require(self.clip is None or is_positive(self.clip), "clip", self.clip, "None or positive")
        rows = validate_data(self, X, dtype=ROW_TYPES)
        if rows.shape[1] % len(weights):
            raise ValueError(
                f"{rows.shape[1]} columns do not make {len(weights)} equal blocks. Give one weight "
                "for each of the pooling's pose_statistics or, without poses, use StandardScaler."
            )
        means, deviations, *_ = np.hsplit(rows, len(weights))
        within = np.mean(np.square(deviations, dtype=np.float64), axis=0)
        scale = np.sqrt(means.var(axis=0, dtype=np.float64) + within)
        self.mean_ = rows.mean(axis=0, dtype=np.float64)
        varies = scale > len(rows) * np.finfo(np.float64).eps * np.abs(self.mean_[: len(scale)])
        self.scale_ = np.outer(1 / weights, np.where(varies, scale, 1.0)).ravel()
        return self

    def transform(self, X: Any) -> Floats:
        """Standardise (n_clouds, n_features) rows."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=ROW_TYPES, copy=True, reset=False)
        rows -= self.mean_
        rows /= self.scale_
        return np.asarray(rows if self.clip is None else rows.clip(-self.clip, self.clip, rows))
