"""Time a grid search on ModelNet40 with nothing reused, and with a cache that starts empty.

Run again on the full cache, a search shows the time that no reuse of features can save.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import splits, table_row
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skpointfeat import (
    CanonicalPoseAligner,
    ConeODFTransformer,
    ELMDistanceFieldEmbedder,
    KernelRidgeClassifier,
    PointPooling,
)

GRID = {
    "pool__features__elm__k": [16, 32, 64],
    "pool__features__elm__radius": [0.2, 0.3, 0.4],
    "pool__features__elm__m": [64, 128, 256],
    "pool__features__odf__directions": [12, 42],
}
FOLDS = 3
# No cache spares the classifier, so its cost bounds the ratio.
CLASSIFIERS = {"svc": SVC, "ridge": KernelRidgeClassifier}


def model(classifier, memory, align_inside):
    align = [("align", CanonicalPoseAligner(up_axis="z"))]
    descriptors = [("elm", ELMDistanceFieldEmbedder()), ("odf", ConeODFTransformer())]
    before, inside = ([], align) if align_inside else (align, [])
    pool = PointPooling(features=Pipeline(inside + descriptors), memory=memory)
    after = [("scale", StandardScaler()), ("classify", CLASSIFIERS[classifier]())]
    return Pipeline([*before, ("pool", pool), *after])


def search(data, classifier, n_jobs, memory=None, align_inside=False, grid=GRID):
    """Give the seconds that a search takes, and its scores."""
    searcher = GridSearchCV(
        model(classifier, memory, align_inside), grid, cv=FOLDS, n_jobs=n_jobs, error_score="raise"
    )
    start = time.perf_counter()
    searcher.fit(*data)
    return time.perf_counter() - start, searcher.cv_results_["mean_test_score"]


def some_of_each_class(folder, count):
    (clouds, labels), _ = splits(folder, "modelnet40")
    labels, random = np.array(labels), np.random.default_rng(0)
    members = [random.permutation(np.flatnonzero(labels == name)) for name in np.unique(labels)]
    chosen = np.concatenate([rows[:count] for rows in members])
    return [clouds[index].copy() for index in chosen], labels[chosen]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds modelnet40.npz")
    parser.add_argument("--per-class", type=int, default=FOLDS, help="clouds from each class")
    parser.add_argument("--classes", type=int, default=40)
    parser.add_argument("--classifier", choices=CLASSIFIERS, default="svc")
    parser.add_argument("--n-jobs", type=int, nargs="+", default=[2])
    options = parser.parse_args()
    clouds, labels = some_of_each_class(options.data, options.per_class)
    data = [own[: options.classes * options.per_class] for own in (clouds, labels)]
    print(f"{len(data[0])} clouds, {len(ParameterGrid(GRID))} candidates, {FOLDS} folds")
    print(f"Classifier: {CLASSIFIERS[options.classifier].__name__}\n")
    table_row("n_jobs", "Aligner", "Nothing reused", "memory=", "Ratio", "Run again", "Cache")
    table_row(*["---"] * 7)
    for n_jobs in options.n_jobs:
        timed = partial(search, data, options.classifier, n_jobs)
        # Start the workers and load the compiled code.
        timed(grid={"pool__features__elm__m": [64, 256]})
        plain, expected = timed()
        for align_inside, place in enumerate(["Before the pooling", "In features"]):
            with TemporaryDirectory() as folder:
                cached, scores = timed(folder, align_inside)
                again = timed(folder, align_inside)[0]
                size = sum(path.stat().st_size for path in Path(folder).rglob("*"))
            np.testing.assert_array_equal(scores, expected)
            times = f"{plain:.1f} s", f"{cached:.1f} s", f"{plain / cached:.1f}x", f"{again:.1f} s"
            table_row(n_jobs, place, *times, f"{size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
