"""Data and measurement for the benchmarks."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.pipeline import make_pipeline

from skpointfeat import ELMDistanceFieldEmbedder

MODELNET10 = [
    "bathtub",
    "bed",
    "chair",
    "desk",
    "dresser",
    "monitor",
    "night_stand",
    "sofa",
    "table",
    "toilet",
]


def load(folder, name):
    """Give the clouds in ``name``.npz, and the file's other arrays."""
    arrays = dict(np.load(Path(folder) / f"{name}.npz"))
    points = np.ascontiguousarray(arrays.pop("points")) * arrays["scale"]
    return np.split(points, arrays["offsets"][1:-1]), arrays


def splits(folder, name, validate=False):
    """Give (clouds, labels) for training and for scoring.

    With ``validate``, a fifth of the training split is scored in place of the test split.
    ShapeNetPart's clouds get their category as a fourth column.
    """
    clouds, arrays = load(folder, name.replace("modelnet10", "modelnet40"))
    wanted = np.ones(len(clouds), bool)
    if "point_labels" in arrays:
        labels = np.split(arrays["point_labels"], arrays["offsets"][1:-1])
    else:
        labels = arrays["classes"][arrays["labels"]]
    if name == "modelnet10":
        wanted = np.isin(labels, MODELNET10)
    if name == "shapenetpart":
        clouds = [np.insert(c, 3, n, axis=1) for c, n in zip(clouds, arrays["labels"], strict=True)]
    train, test = (np.flatnonzero(wanted & (arrays["split"] == s)) for s in ("train", "test"))
    if validate:
        test, train = np.split(np.random.default_rng(0).permutation(train), [len(train) // 5])
    return [([clouds[i] for i in rows], [labels[i] for i in rows]) for rows in (train, test)]


def embedding(preset):
    """Give the features of the MLP heads."""
    if preset == "paper":
        return ELMDistanceFieldEmbedder(k=256, m=1024)
    return make_pipeline(
        *(
            ELMDistanceFieldEmbedder(k=16, m=64, radius=radius, random_state=seed)
            for seed, radius in enumerate((0.1, 0.25, 0.6))
        )
    )


def turned(clouds, rotation, random):
    """Give each cloud a random heading ("z"), a random rotation ("any"), or neither (None)."""
    if rotation is None:
        return clouds
    quaternions = random.normal(size=(len(clouds), 4)) * ([0, 0, 1, 1] if rotation == "z" else 1)
    return [Rotation.from_quat(q).apply(c) for q, c in zip(quaternions, clouds, strict=True)]


def best_times(*calls, repeats=5, clock=time.perf_counter):
    """Give each call's least time. They take turns, so that all meet the same conditions."""
    times = np.empty((repeats, len(calls)))
    for repeat, which in np.ndindex(times.shape):
        start = clock()
        calls[which]()
        times[repeat, which] = clock() - start
    return times.min(axis=0)


def alone(function, *arguments):
    """Call a function in a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gigabytes():
    """Give the most memory that this process has held."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def table_row(*cells):
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
