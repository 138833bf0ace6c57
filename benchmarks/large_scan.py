"""One scan of 1 million points beside one of 10 million. Each runs in a process of its own."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from common import alone, peak_gigabytes, splits, table_row
from sklearn.pipeline import make_pipeline

from skpointfeat import (
    ConeODFTransformer,
    CovarianceFeatures,
    ELMDistanceFieldEmbedder,
    PointCloudSegmenter,
    transform_scan,
)

ELM = ELMDistanceFieldEmbedder(radius=0.5, radius_mode="absolute")
# What runs, how the points lie, and whether the result goes to disk as float32.
CASES = {
    "`CovarianceFeatures()`": (CovarianceFeatures(), "wider", False),
    "The same, rows shuffled": (CovarianceFeatures(), "shuffled", False),
    "The same, denser instead of wider": (CovarianceFeatures(), "denser", False),
    "ELM, radius 0.5 m": (ELM, "wider", False),
    "The same, denser": (ELM, "denser", False),
    "ELM, default relative radius": (ELMDistanceFieldEmbedder(), "wider", False),
    "Covariance and ELM, to disk": (make_pipeline(CovarianceFeatures(), ELM), "wider", True),
    "Cones, to disk": (ConeODFTransformer(), "wider", True),
    "`PointCloudSegmenter().predict`": (PointCloudSegmenter(), "wider", False),
}


def city(scans, n_copies, layout):
    """Repeat the training scans side by side or, with a little noise, in the same place."""
    random, street = np.random.default_rng(0), np.vstack(scans)
    points = np.empty((n_copies, len(street), 3))
    for copy, part in enumerate(points):
        noisy = layout == "denser" and copy > 0
        shift = random.normal(0, 0.03, street.shape) if noisy else [0, copy * np.ptp(street), 0]
        part[:] = (street + shift + [5e5, 5e6, 0]).round(3)
    points = points.reshape(-1, 3)
    return random.permutation(points) if layout == "shuffled" else points


def clocks():
    """Give the time, and the CPU time spent outside the system's kernel."""
    return np.array([time.perf_counter(), os.times().user])


def measure(data, name, n_copies):
    estimator, layout, to_disk = CASES[name]
    scans, labels = splits(data, "oakland")[0]
    estimator.fit(scans[:2], labels[:2])
    with tempfile.TemporaryDirectory() as folder:
        options = {"path": Path(folder, "out.npy"), "dtype": "float32"} if to_disk else {}

        def run(scan):
            if isinstance(estimator, PointCloudSegmenter):
                return estimator.predict([scan])[0]
            return transform_scan(estimator, scan, **options)

        run(scans[0])
        scan = city(scans, n_copies, layout)
        # A virtual machine may map memory 40 times faster just after it was freed, which would
        # favour the small scan.
        time.sleep(6)
        before, start = psutil.Process().memory_info().rss, clocks()
        n_bytes = run(scan).nbytes
        seconds = clocks() - start
    return *seconds, n_bytes / 1e9, peak_gigabytes() - (before + n_bytes) / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="folder with oakland.npz")
    parser.add_argument("--only", default="", help="run the cases whose names hold this")
    given = parser.parse_args()
    table_row("Case", "1 million", "10 million", "Ratio", "In user time", "Output", "Beyond it")
    table_row(*["---"] * 7)
    for name in CASES:
        if given.only in name:
            small = np.median([alone(measure, given.data, name, 1) for _ in range(3)], axis=0)
            large = alone(measure, given.data, name, 10)
            ratios = (f"{ratio:.1f}" for ratio in large[:2] / small[:2])
            sizes = (f"{size:.2f} GB" for size in large[2:])
            table_row(name, f"{small[0]:.2f} s", f"{large[0]:.1f} s", *ratios, *sizes)


if __name__ == "__main__":
    main()
