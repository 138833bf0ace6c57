"""Probabilities from scores that estimate one-hot labels."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ._typing import Floats, Integers


def log_probabilities(scores: Floats, calibration: Floats) -> Floats:
    """Raise floored scores to a power and normalise them, which keeps the winner.

    Such scores are already close to probabilities, so this fits them better than a softmax.
    """
    floor, power = calibration
    return np.asarray(log_softmax(power * np.log(np.maximum(scores, 0) + floor), axis=1))


def fit_calibration(scores: Floats, codes: Integers) -> Floats:
    """Find the floor and the power with the least log loss on held-out scores.

    As in Platt scaling, the labels are softened by about one error, so that a few rows
    that are all right do not claim certainty.
    """
    doubt = 1 / (len(codes) + 2)

    def loss(log_calibration: Floats) -> float:
        logs = log_probabilities(scores, np.exp(log_calibration))
        return float(-(1 - doubt) * logs[np.arange(len(codes)), codes].mean() - doubt * logs.mean())

    best = minimize(loss, [-2, 1], method="Nelder-Mead", bounds=[(-5, 1), (-5, 4)], tol=1e-3)
    return np.exp(np.asarray(best.x))
