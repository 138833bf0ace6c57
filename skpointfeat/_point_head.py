"""The classifier behind the segmenter: its sample of points, its default, and its shares."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from ._point_labels import IGNORED
from ._typing import Floats, Integers

_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 2500, 8, 40


def sample_points(codes: list[Integers], most: int, seed: int) -> tuple[list[Integers], Floats]:
    """Draw at most ``most`` rows of each class; give each cloud's, and each class's share drawn."""
    random, every = np.random.default_rng(seed), np.concatenate(codes)
    counts = np.bincount(every[every != IGNORED])
    drawn = [
        random.choice(np.flatnonzero(every == code), min(count, most), replace=False)
        for code, count in enumerate(counts.tolist())
    ]
    rows, starts = np.sort(np.concatenate(drawn)), np.cumsum([0, *map(len, codes)])
    by_cloud = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return [own - start for own, start in zip(by_cloud, starts, strict=False)], np.minimum(
        most / counts, 1
    )


def fit_head(estimator: Any, table: Floats, codes: Integers, seed: int) -> Any:
    """Fit a clone of ``estimator``, or else a small network."""
    if estimator is not None:
        return clone(estimator).fit(table, codes)
    batch_size = min(max(len(table) // 32, 16), 256, len(table))
    network = MLPClassifier(
        (128, 64),
        alpha=0.05 * batch_size / 256,
        batch_size=batch_size,
        max_iter=int(np.clip(_STEPS * batch_size // len(table), _FEWEST_EPOCHS, _MOST_EPOCHS)),
        random_state=seed,
    )
    # arcsinh tames values far outside those seen in training.
    squeeze = FunctionTransformer(np.arcsinh, kw_args={"dtype": np.float32})
    head = make_pipeline(StandardScaler(), squeeze, network)
    with warnings.catch_warnings(), one_blas_thread():
        # Stopping early is the plan: more epochs fit the training scans, and no others.
        warnings.simplefilter("ignore", ConvergenceWarning)
        # scikit-learn would swallow Ctrl-C here, and leave a half-trained network.
        warnings.filterwarnings("error", "Training interrupted")
        try:
            return head.set_output(transform="default").fit(table, codes)
        except UserWarning as interruption:
            raise KeyboardInterrupt from interruption


def one_blas_thread() -> Any:
    """Keep BLAS serial: these products are small, and our own threads already run side by side."""
    return threadpool_limits(1, "blas")


def class_shares(head: Any, table: Floats) -> Floats:
    """Give a head's probabilities or, if it has none, 1 for the class that it predicts."""
    if hasattr(head, "predict_proba"):
        return np.asarray(head.predict_proba(table))
    return np.asarray(head.predict(table)[:, None] == head.classes_, np.float32)
