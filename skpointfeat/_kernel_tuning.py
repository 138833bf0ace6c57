"""Choosing the weights in an RBF kernel, and the ridge penalty, by leave-one-out loss."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize
from scipy.special import log_softmax

from ._typing import Floats, Integers

# The pull of the starting values, as the log loss in all that a factor of e is worth.
_PULL = 2.0
_START_SHARPNESS, _MOST_STEPS = 8.0, 15
# How far a logarithm may move, which keeps the equations well conditioned.
_REACH = 4.0


class Tuned(NamedTuple):
    """A kernel's settings, and how each row fares when it is left out."""

    weights: Floats
    alpha: float
    losses: Floats
    n_errors: int


def squared_distances(rows: Floats) -> Floats:
    """Give the matrix for centred rows. Unlike scikit-learn's, it works in their own precision."""
    distances = rows @ rows.T
    lengths = distances.diagonal().copy()
    distances *= -2
    distances += lengths
    distances += lengths[:, None]
    return np.asarray(distances)


def _leave_one_out(
    logs: Floats, distances: Floats, targets: Floats
) -> tuple[Floats, Floats, Floats]:
    """Give each row's log probabilities and loss, and the gradient of the total.

    ``logs`` holds those of the weights, the penalty and the softmax's sharpness.
    """
    weights, (alpha, sharpness) = np.exp(logs[:-2]), np.exp(logs[-2:])
    kernel = np.exp(np.tensordot(-weights, distances, 1))
    factor = cholesky(kernel + alpha * np.eye(len(kernel)), lower=True, check_finite=False)
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse += np.tril(inverse, -1).T
    dual, diagonal = inverse @ (targets - targets.mean(axis=0)), np.diag(inverse)[:, None]
    scores = sharpness * (targets - dual / diagonal)
    logs_of_classes = log_softmax(scores, axis=1)

    # The only row of a class is always wrong when it is left out, whatever the kernel.
    counted = targets @ targets.sum(axis=0) > 1
    by_score = (np.exp(logs_of_classes) - targets) * counted[:, None]
    by_dual = sharpness * by_score / diagonal
    by_diagonal = (by_dual * dual / diagonal).sum(axis=1)
    by_kernel = inverse @ (by_dual @ dual.T - by_diagonal[:, None] * inverse)
    by_weight = -weights * np.tensordot(distances, by_kernel * kernel, 2)
    gradient = np.append(by_weight, [alpha * np.trace(by_kernel), np.sum(by_score * scores)])
    return logs_of_classes, -(logs_of_classes * targets).sum(axis=1) * counted, gradient


def tune_kernel(distances: Floats, codes: Integers, weights: Floats, alpha: float) -> Tuned:
    """Improve on the kernel ``exp(-weights @ distances)``, for (blocks, n, n) squared distances."""
    targets = (codes[:, None] == np.unique(codes)).astype(np.float64)
    start = np.log([*weights, alpha, _START_SHARPNESS])

    def objective(logs: Floats) -> tuple[float, Floats]:
        _, losses, gradient = _leave_one_out(logs, distances, targets)
        moved = logs - start
        loss = losses.sum() + _PULL * moved @ moved
        return loss / len(codes), (gradient + 2 * _PULL * moved) / len(codes)

    bounds = np.column_stack([start - _REACH, start + _REACH])
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-4}
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    logs_of_classes, losses, _ = _leave_one_out(best, distances, targets)
    n_errors = int(np.sum(logs_of_classes.argmax(axis=1) != targets.argmax(axis=1)))
    return Tuned(np.exp(best[:-2]), float(np.exp(best[-2])), losses, n_errors)
