"""Probabilities from scores that estimate one-hot labels."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ._typing import Floats, Integers

# Powers of the inverse class frequency, strongest first.
_LIFTS = (0.15, 0.1, 0.05)
_NEGLIGIBLE_LOSS = 0.005
# Of the logarithms of the floor and the power.
_BOUNDS = [(-5, 1), (-5, 4)]
# What few held-out rows cannot overturn, and the log loss in all that a factor of e is worth.
_USUAL_CURVE, _PULL = (0.05, 2.0), 1.0


def log_probabilities(scores: Floats, calibration: Floats) -> Floats:
    """Raise floored scores to a power and normalise them, which keeps the winner.

    Such scores are already close to probabilities, so this fits them better than a softmax.
    """
    floor, power = calibration
    return np.asarray(log_softmax(power * np.log(np.maximum(scores, 0) + floor), axis=1))


def _best_curve(scores: Floats, codes: Integers) -> tuple[float, Floats]:
    """Give the least log loss, and the floor and power that reach it.

    As in Platt scaling, the labels are softened by about one error, so that a few rows
    that are all right do not claim certainty.
    """
    doubt, positive = 1 / (len(codes) + 2), np.maximum(scores, 0)
    targets = np.full(scores.shape, doubt / scores.shape[1])
    targets[np.arange(len(codes)), codes] += 1 - doubt

    def loss_and_gradient(log_calibration: Floats) -> tuple[float, Floats]:
        floor, power = calibration = np.exp(log_calibration)
        logs = log_probabilities(scores, calibration)
        errors = np.exp(logs) - targets
        # Each row of errors sums to zero, so the logs serve without their normalisation.
        gradient = power * floor * (errors / (positive + floor)).sum(), (errors * logs).sum()
        moved = log_calibration - np.log(_USUAL_CURVE)
        loss = _PULL * moved @ moved - (targets * logs).sum()
        return loss / len(codes), (gradient + 2 * _PULL * moved) / len(codes)

    # L-BFGS-B calls on BLAS threads, which crawl on a busy machine.
    best = minimize(loss_and_gradient, [-2, 1], method="TNC", jac=True, bounds=_BOUNDS, tol=1e-5)
    return float(best.fun), np.exp(np.asarray(best.x))


def fit_calibration(scores: Floats, codes: Integers, shares: Floats) -> tuple[Floats, Floats]:
    """From held-out scores, give a factor for each class's score, and the floor and power.

    Ridge regression shrinks the scores of rare classes most. They are lifted as far as the
    log loss allows.
    """
    if not len(codes):
        return np.ones(len(shares)), np.array(_USUAL_CURVE)
    plain_loss, plain_curve = _best_curve(scores, codes)
    for lift in _LIFTS:
        factors = (shares * len(shares)) ** -lift
        loss, curve = _best_curve(scores * factors, codes)
        if loss <= plain_loss * (1 + _NEGLIGIBLE_LOSS):
            return factors, curve
    return np.ones(len(shares)), plain_curve
