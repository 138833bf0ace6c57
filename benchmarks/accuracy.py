"""Fit and score PointCloudClassifier on public data, with test clouds turned as it allows."""

import argparse
import time

import numpy as np
from common import alone, load, peak_gigabytes, splits, table_row, turned
from sklearn.metrics import f1_score

from skpointfeat import PointCloudClassifier

CASES = {
    "quick": [("modelnet40", "quick", rotation) for rotation in ("z", None, "any")],
    "accurate": [
        ("modelnet40", "accurate", None),
        ("modelnet40", "accurate", "any"),
        ("modelnet10", "accurate", None),
    ],
}


def calibration_error(probabilities, right):
    """Give the mean gap between confidence and accuracy, over ten equal bins."""
    confidence = probabilities.max(axis=1)
    bins = np.array_split(np.argsort(confidence), 10)
    return np.mean([abs(confidence[part].mean() - right[part].mean()) for part in bins])


def spread(scores):
    """Give the mean and the standard deviation, in percent."""
    return f"{100 * np.mean(scores):.1f} ± {100 * np.std(scores, ddof=len(scores) > 1):.1f}"


def one_run(options, name, preset, rotation, seed):
    """Give the accuracy, the calibration error, the seconds to fit and predict, and the memory."""
    (clouds, labels), (test_clouds, truth) = splits(options.data, name, options.validate)
    test_clouds = turned(test_clouds, rotation, np.random.default_rng(seed))
    model = PointCloudClassifier(preset=preset, rotation=rotation, random_state=seed)
    model.fit(clouds[:20], np.arange(20) % 2)  # Compiles the kernels.
    start = time.perf_counter()
    probabilities = model.fit(clouds, labels).predict_proba(test_clouds)
    seconds = time.perf_counter() - start
    right = model.classes_[probabilities.argmax(axis=1)] == truth
    return right.mean(), calibration_error(probabilities, right), seconds, peak_gigabytes()


def modelnet(options):
    table_row("Data", "`preset`", "`rotation`", "Accuracy", "Calibration error", "Time", "Memory")
    table_row(*["---"] * 7)
    for name, preset, rotation in CASES[options.table]:
        runs = [alone(one_run, options, name, preset, rotation, seed) for seed in options.seeds]
        scores, errors, seconds, gigabytes = np.transpose(runs)
        costs = f"{errors.mean():.3f}", f"{seconds.mean():.0f} s", f"{gigabytes.max():.1f} GB"
        table_row(name, preset, rotation, spread(scores), *costs)


def sydney(options):
    """Score each of the four published folds, after training on the other three."""
    clouds, arrays = load(options.data, "sydney")
    labels, folds = arrays["labels"], arrays["split"]
    lit = np.split(arrays["intensity"], arrays["offsets"][1:-1])
    with_intensity = [np.column_stack(pair) for pair in zip(clouds, lit, strict=True)]
    table_row("Input", "Parameters", "Weighted F1", "Fits that use size", "Time for a fold")
    table_row(*["---"] * 5)
    for given, X, parameters in [
        ("x, y, z", clouds, {}),
        ("x, y, z", clouds, {"size": False}),
        ("x, y, z", clouds, {"preset": "accurate"}),
        ("With intensity", with_intensity, {}),
    ]:
        scores, sized, start = np.empty((len(options.seeds), 4)), 0, time.perf_counter()
        for run, fold in np.ndindex(scores.shape):
            test = np.flatnonzero(folds == f"fold{fold}")
            train = np.flatnonzero(np.char.startswith(folds, "fold") & (folds != f"fold{fold}"))
            model = PointCloudClassifier(random_state=options.seeds[run], **parameters)
            predicted = model.fit([X[i] for i in train], labels[train]).predict(
                [X[i] for i in test]
            )
            scores[run, fold] = f1_score(labels[test], predicted, average="weighted")
            sized += model.uses_size_
        costs = f"{sized} of {scores.size}", f"{(time.perf_counter() - start) / scores.size:.1f} s"
        changed = ", ".join(f"`{name}={value!r}`" for name, value in parameters.items())
        table_row(given, changed or "Defaults", spread(scores.mean(axis=1)), *costs)


def strayed(count, reach):
    return lambda cloud, random: np.vstack([cloud, random.uniform(-reach, reach, (count, 3))])


def halved(cloud, random):
    ahead = cloud @ random.normal(size=3)
    return cloud[ahead > np.median(ahead)]


DAMAGE = {
    "None": lambda cloud, random: cloud,
    "512 points": lambda cloud, random: random.permutation(cloud)[:512],
    "256 points": lambda cloud, random: random.permutation(cloud)[:256],
    "Noise of 0.01 radii": lambda cloud, random: random.normal(cloud, 0.01),
    "Noise of 0.02 radii": lambda cloud, random: random.normal(cloud, 0.02),
    "5 outliers within 100 radii": strayed(5, 100),
    "5 outliers within 1 radius": strayed(5, 1),
    "50 outliers within 1 radius": strayed(50, 1),
    "Half cut off by a plane": halved,
}


def robustness(options):
    """Damage the test clouds, for a model trained on clean clouds and for one trained alike."""
    (clouds, labels), (test_clouds, truth) = splits(options.data, "modelnet40", options.validate)
    random = np.random.default_rng(0)
    test_clouds = turned(test_clouds, "z", random)
    clean = PointCloudClassifier().fit(clouds, labels)
    table_row("Damage", "Trained on clean clouds", "Trained on clouds so damaged")
    table_row(*["---"] * 3)
    for name, damage in DAMAGE.items():
        damaged = [damage(cloud, random) for cloud in test_clouds]
        models = [clean]
        if name != "None" and not name.startswith("5 "):
            models.append(PointCloudClassifier().fit([damage(c, random) for c in clouds], labels))
        scores = [f"{100 * model.score(damaged, truth):.1f}" for model in models]
        table_row(name, *[*scores, ""][:2])


def main():
    tables = {"quick": modelnet, "accurate": modelnet, "sydney": sydney, "robustness": robustness}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="folder with modelnet40.npz and sydney.npz")
    parser.add_argument("table", choices=tables)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument(
        "--validate", action="store_true", help="score a fifth of ModelNet's training split instead"
    )
    options = parser.parse_args()
    tables[options.table](options)


if __name__ == "__main__":
    main()
