"""Check that time and memory grow with the job. Each case runs in a process of its own."""

import argparse
import time
from itertools import product

import numpy as np
from common import alone, peak_gigabytes, table_row

from skpointfeat import (
    CanonicalPoseAligner,
    ConeODFTransformer,
    CovarianceFeatures,
    ELMDistanceFieldEmbedder,
    PointCloudClassifier,
    PointPooling,
    PointSampler,
    StrayPointFilter,
)
from skpointfeat.datasets import make_shapes

STEPS = [
    ELMDistanceFieldEmbedder(),
    ConeODFTransformer(),
    CovarianceFeatures(),
    CanonicalPoseAligner(),
    PointSampler(),
    PointSampler(method="voxel"),
    StrayPointFilter(),
    PointPooling(),
]


def chair(n_points):
    return make_shapes(1, n_points, noise=0)[0][0].astype(np.float32)


CLOUDS = {
    "100,000 points": lambda: chair(100_000),
    "1,000,000": lambda: chair(1_000_000),
    "100,000 and an outlier": lambda: np.vstack([chair(100_000), np.float32([1e6, 0, 0])]),
    "1,000 and 100,000 copies": lambda: chair(1000)[np.r_[:1000, [0] * 100_000]],
}


def time_step(step, name):
    cloud = CLOUDS[name]()
    step.fit_transform([cloud[:2000], cloud[-2000:]])
    start = time.perf_counter()
    step.transform([cloud])
    return f"{time.perf_counter() - start:.2f} s, {peak_gigabytes():.2f} GB"


def time_classifier(n_clouds):
    clouds, labels = make_shapes(n_clouds, 256)
    PointCloudClassifier().fit(clouds[:20], labels[:20])
    start = time.perf_counter()
    model = PointCloudClassifier().fit(clouds, labels)
    seconds = time.perf_counter() - start
    accuracy = model.score(*make_shapes(2000, 256, random_state=1))
    return f"{seconds:.1f} s", f"{peak_gigabytes():.1f} GB", f"{accuracy:.1%}"


def time_head(name, n_points):
    from skpointfeat import nn

    segments = name.endswith("Segmenter")
    head = getattr(nn, name)(max_epochs=2, batch_size=16)
    if "features" in head.get_params():
        head.set_params(features=ELMDistanceFieldEmbedder())
    clouds, labels, parts = make_shapes(n_points // 1000, 1000, return_parts=True)
    head.fit(clouds[:20], (parts if segments else labels)[:20]).predict(clouds[:2])
    if segments:
        # One scan, with an object on each square of a field.
        places = np.argwhere(np.ones((len(clouds) // 20, 20, 1)))
        clouds, labels = [np.vstack(clouds + places[:, None])], [parts.ravel()]
        head.set_params(block_size=2)
    start = time.perf_counter()
    head.fit(clouds, labels)
    fitted = time.perf_counter()
    head.predict(clouds)
    seconds = f"{fitted - start:.1f} s, {time.perf_counter() - fitted:.1f} s"
    return f"{seconds}, {peak_gigabytes():.2f} GB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grow", choices=["points", "clouds", "heads"])
    grow = parser.parse_args().grow
    if grow == "heads":
        table_row("Fit, predict, peak", "200,000 points", "2,000,000")
        table_row(*["---"] * 3)
        for name in map("".join, product(["PointMLP", "ODFNet"], ["Classifier", "Segmenter"])):
            table_row(f"`{name}`", *(alone(time_head, name, n) for n in (200_000, 2_000_000)))
    elif grow == "points":
        table_row("One cloud", *CLOUDS)
        table_row(*["---"] * (1 + len(CLOUDS)))
        for step in STEPS:
            table_row(f"`{step}`", *(alone(time_step, step, name) for name in CLOUDS))
    else:
        table_row("Clouds", "Fit", "Peak memory", "Accuracy")
        table_row(*["---"] * 4)
        for n_clouds in (20, 1000, 10_000, 100_000):
            table_row(f"{n_clouds:,}", *alone(time_classifier, n_clouds))


if __name__ == "__main__":
    main()
