"""Data and measurement for the benchmarks."""

import resource
import sys
import time
from pathlib import Path

import numpy as np


def load(folder, name):
    """Give the clouds in ``name``.npz, and the file's other arrays."""
    arrays = dict(np.load(Path(folder) / f"{name}.npz"))
    points = np.ascontiguousarray(arrays.pop("points")) * arrays["scale"]
    return np.split(points, arrays["offsets"][1:-1]), arrays


def best_times(*calls, repeats=5):
    """Give each call's least time. They take turns, so that all meet the same conditions."""
    times = np.empty((repeats, len(calls)))
    for repeat, which in np.ndindex(times.shape):
        start = time.perf_counter()
        calls[which]()
        times[repeat, which] = time.perf_counter() - start
    return times.min(axis=0)


def peak_gigabytes():
    """Give the most memory that this process has held."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def table_row(*cells):
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
