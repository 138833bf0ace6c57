"""The baseline's head: kernel ridge regression on one-hot labels."""

from typing import Any, Self

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, lapack, solve_triangular
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from ._base import StoredEstimator
from ._calibration import fit_calibration, log_probabilities
from ._kernel_tuning import squared_distances
from ._labels import AnyLabelClassifier, as_labels, encode, sampling_order
from ._parameters import check_integer, check_positive, check_seed
from ._typing import Floats, Integers
from ._validation import ROW_TYPES

_ROWS_AT_ONCE = 2048
_CALIBRATION_ROWS = 4096
# A penalty of this much for each row far outweighs the rounding of a float32 kernel.
_SAFE_IN_FLOAT32 = 1e-6


class KernelRidgeClassifier(AnyLabelClassifier, StoredEstimator):
    """RBF kernel ridge regression on one-hot labels, with calibrated probabilities.

    Ridge regression gives each row's leave-one-out scores without refitting. Probabilities
    are an increasing function of the scores, fitted to those. So is a slight lift of rare
    classes, whose scores the penalty shrinks most. Columns should be on like scales.

    Parameters
    ----------
    alpha : float, default=0.01
        The ridge penalty.
    gamma : float, default=0.35
        The kernel is ``exp(-gamma * squared distance / total variance)``.
    max_landmarks : int, default=10000
        Up to this many rows the solution is exact. Beyond, it is the best that is built
        on this many random rows, and time grows linearly. The working matrix takes
        up to ``8 * max_landmarks ** 2`` bytes.
    random_state : int, RandomState or None, default=0
        Seeds the choice of landmarks, and of the 4,096 rows that calibrate.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    landmarks_ : ndarray of shape (n_landmarks, n_features)
    mean_ : ndarray of shape (n_features,)
        The landmarks' mean. Distances are worked out about it, so an offset costs no digits.
    dual_coef_ : ndarray of shape (n_landmarks, n_classes)
    intercept_ : ndarray of shape (n_classes,)
    gamma_ : float
        ``gamma`` over the total variance.
    calibration_ : ndarray of shape (2,)
        A floor and a power. Probabilities are proportional to
        ``(max(score, 0) + floor) ** power``.
    n_features_in_ : int

    Examples
    --------
    >>> from skpointfeat import KernelRidgeClassifier
    >>> head = KernelRidgeClassifier().fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
    >>> head.predict([[2], [7]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        *,
        alpha: float = 0.01,
        gamma: float = 0.35,
        max_landmarks: int = 10_000,
        random_state: Any = 0,
    ) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.max_landmarks = max_landmarks
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to (n_samples, n_features) rows and their labels."""
        check_positive("alpha", self.alpha)
        check_positive("gamma", self.gamma)
        check_integer("max_landmarks", self.max_landmarks, 1)
        check_seed(self.random_state)
        rows = validate_data(self, X, dtype=ROW_TYPES)
        self.classes_, codes = encode(as_labels(y, len(rows)))
        targets = (codes[:, None] == np.arange(len(self.classes_))).astype(np.float64)
        self.intercept_ = targets.mean(axis=0)
        targets -= self.intercept_
        self.gamma_ = self.gamma / (float(rows.var(axis=0, dtype=np.float64).sum()) or 1.0)
        order = sampling_order(codes, self.max_landmarks, self.random_state)
        self.landmarks_ = rows[order[: self.max_landmarks]]
        self.mean_ = self.landmarks_.mean(axis=0, dtype=np.float64)
        held_out = order[-_CALIBRATION_ROWS:]
        if len(rows) <= self.max_landmarks:
            residuals = self._solve_exactly(targets[order], len(held_out))
        else:
            residuals = self._solve_on_landmarks(rows, targets, held_out)
        scores = targets[held_out] - residuals + self.intercept_
        # The only row of a class is always wrong when it is left out, which says nothing.
        fair = np.bincount(codes)[codes[held_out]] > 1
        factors, self.calibration_ = fit_calibration(
            scores[fair], codes[held_out][fair], self.intercept_
        )
        self.dual_coef_ *= factors
        self.intercept_ *= factors
        return self

    def decision_function(self, X: Any) -> Floats:
        """Give each class's score or, for two classes, the second's lead over the first."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Any:
        """Give the class with the highest score."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability, in the order of ``classes_``."""
        return np.exp(log_probabilities(self._scores(X), self.calibration_))

    def _kernel(self, rows: Floats) -> Floats:
        # In float32, a row's result would depend on the rows beside it.
        rows, kernel = rows - self.mean_, np.empty((len(self.landmarks_), len(rows)))
        half_lengths = np.vecdot(rows, rows) / 2
        for part in gen_batches(len(self.landmarks_), _ROWS_AT_ONCE):
            landmarks = self.landmarks_[part] - self.mean_
            block = np.matmul(landmarks, rows.T, out=kernel[part])
            block -= half_lengths
            block -= np.vecdot(landmarks, landmarks)[:, None] / 2
            block *= 2 * self.gamma_
            np.exp(np.minimum(block, 0, out=block), out=block)
        return kernel.T

    def _kernel_of_landmarks(self, dtype: Any) -> Floats:
        middle = self.mean_.astype(self.landmarks_.dtype)
        scaled = np.subtract(self.landmarks_, middle, dtype=dtype)
        scaled *= np.sqrt(self.gamma_)
        kernel = squared_distances(scaled)
        return np.asarray(np.exp(np.negative(kernel, out=kernel), out=kernel).T)

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=ROW_TYPES, reset=False)
        parts = gen_batches(len(rows), _ROWS_AT_ONCE)
        scores = np.vstack([self._kernel(rows[part]) @ self.dual_coef_ for part in parts])
        return np.asarray(scores + self.intercept_)

    def _solve_exactly(self, targets: Floats, n_held_out: int) -> Floats:
        """Fit to the landmarks, and give the leave-one-out residuals of the last few."""
        least_alpha = _SAFE_IN_FLOAT32 * len(targets) * max(self.gamma, 1)
        safe = self.alpha >= least_alpha and len(targets) > _ROWS_AT_ONCE
        kernel = self._kernel_of_landmarks(self.landmarks_.dtype if safe else np.float64)
        factor = _factorise(kernel, self.alpha)
        solved = cho_solve((factor, True), targets.astype(factor.dtype), check_finite=False)
        self.dual_coef_ = solved.astype(np.float64)
        invert = lapack.get_lapack_funcs("trtri", [factor])
        # The end of the inverse's diagonal depends only on the factor's last corner.
        inverse = invert(factor[-n_held_out:, -n_held_out:], lower=True)[0]
        diagonal = np.einsum("ij,ij->j", inverse, inverse)
        return np.asarray(self.dual_coef_[-n_held_out:] / diagonal[:, None])

    def _solve_on_landmarks(self, rows: Floats, targets: Floats, held_out: Integers) -> Floats:
        """Fit a few rows at a time, and give the leave-one-out residuals of some."""
        normal = self._kernel_of_landmarks(np.float64)
        normal *= self.alpha
        moments = np.zeros((len(normal), targets.shape[1]))
        for part in gen_batches(len(rows), _ROWS_AT_ONCE):
            block = self._kernel(rows[part])
            normal = blas.dsyrk(1, block, 1, normal, trans=True, lower=True, overwrite_c=True)
            moments += block.T @ targets[part]
        # Repeated landmarks make the equations singular without this.
        factor = _factorise(normal, 1e-13 * np.trace(normal))
        self.dual_coef_ = cho_solve((factor, True), moments, check_finite=False)
        block = self._kernel(rows[held_out])
        residuals = targets[held_out] - block @ self.dual_coef_
        whitened = solve_triangular(
            factor, block.T, lower=True, overwrite_b=True, check_finite=False
        )
        leverage = np.einsum("ij,ij->j", whitened, whitened)
        return np.asarray(residuals / (1 - leverage)[:, None])


def _factorise(matrix: Floats, ridge: float) -> Floats:
    """Give the lower Cholesky factor of ``matrix + ridge * I``, in the matrix's memory."""
    matrix[np.diag_indices_from(matrix)] += ridge
    return np.asarray(cholesky(matrix, lower=True, overwrite_a=True, check_finite=False))
