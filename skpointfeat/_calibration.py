"""Probabilities from scores that estimate one-hot labels."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ._typing import Floats, Integers

# Powers of the inverse class frequency, strongest first.
_LIFTS = (0.15, 0.1, 0.05)
_NEGLIGIBLE_LOSS = 0.005
# For when no class has a second row, so that none can be held out.
_USUAL_CURVE = (0.05, 2.0)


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
    doubt = 1 / (len(codes) + 2)

    def loss(log_calibration: Floats) -> float:
        logs = log_probabilities(scores, np.exp(log_calibration))
        return float(-(1 - doubt) * logs[np.arange(len(codes)), codes].mean() - doubt * logs.mean())

    best = minimize(loss, [-2, 1], method="Nelder-Mead", bounds=[(-5, 1), (-5, 4)], tol=1e-3)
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
