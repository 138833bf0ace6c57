"""Fit and score PointCloudClassifier on ModelNet40, with test clouds turned as it allows."""

import argparse
import time

import numpy as np
from common import peak_gigabytes, splits, turned

from skpointfeat import PointCloudClassifier


def calibration_error(probabilities, right):
    """Give the mean gap between confidence and accuracy, over ten equal bins."""
    confidence = probabilities.max(axis=1)
    bins = np.array_split(np.argsort(confidence), 10)
    return np.mean([abs(confidence[part].mean() - right[part].mean()) for part in bins])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="folder with modelnet40.npz")
    parser.add_argument("rotation", choices=["none", "z", "any"])
    parser.add_argument(
        "--validate", action="store_true", help="score a fifth of the training split instead"
    )
    arguments = parser.parse_args()
    rotation = None if arguments.rotation == "none" else arguments.rotation
    (clouds, labels), (test_clouds, truth) = splits(
        arguments.data, "modelnet40", arguments.validate
    )
    random = np.random.default_rng(0)
    test_clouds = turned(test_clouds, rotation, random)

    start = time.perf_counter()
    model = PointCloudClassifier(rotation=rotation).fit(clouds, labels)
    accuracy = model.score(test_clouds, truth)
    seconds = time.perf_counter() - start
    print(f"accuracy {accuracy:.2%} in {seconds:.0f} s, peak {peak_gigabytes():.2f} GB")

    probabilities = model.predict_proba(test_clouds)
    right = model.classes_[probabilities.argmax(axis=1)] == truth
    print(f"calibration error {calibration_error(probabilities, right):.3f}")
    for reach in (1, 100):
        strayed = [np.vstack([c, random.uniform(-reach, reach, (5, 3))]) for c in test_clouds]
        print(f"with 5 strays within {reach} radii: {model.score(strayed, truth):.2%}")


if __name__ == "__main__":
    main()
