"""The segmenter and the covariance features on Oakland, beside pgeof and jakteristics."""

import argparse
import os
import time
from functools import partial

import numpy as np
import peers
from common import best_times, load, peak_gigabytes, splits, table_row
from sklearn.metrics import jaccard_score
from sklearn.model_selection import KFold

from skpointfeat import CovarianceFeatures, PointCloudSegmenter
from skpointfeat.datasets import make_shapes

# What pgeof gives, in its order.
PGEOF = ["root_linearity", "root_planarity", "scattering", "weighted_verticality"]
PGEOF += ["normal_x", "normal_y", "normal_z", "length", "surface", "volume", "curvature"]


def accuracy(given):
    (scans, labels), test = splits(given.data, "oakland")
    rounds = [((scans, labels), test)]
    if given.validate:
        rounds = [
            [([scans[i] for i in rows], [labels[i] for i in rows]) for rows in fold]
            for fold in KFold(3, shuffle=True, random_state=0).split(scans)
        ]
    classes = load(given.data, "oakland")[1]["point_classes"]
    table_row("Seed", "mIoU", *classes, "Fit", "Predict")
    table_row(*["---"] * (4 + len(classes)))
    for seed in range(3):
        truth, predicted, seconds = [], [], np.zeros(2)
        for training, (clouds, own) in rounds:
            start = time.perf_counter()
            model = PointCloudSegmenter(random_state=seed, context=given.context).fit(*training)
            fitted = time.perf_counter()
            truth, predicted = truth + own, predicted + model.predict(clouds)
            seconds += fitted - start, time.perf_counter() - fitted
        truth, predicted = np.concatenate(truth), np.concatenate(predicted)
        ious = 100 * jaccard_score(truth[truth >= 0], predicted[truth >= 0], average=None)
        table_row(seed, *np.round([ious.mean(), *ious], 1), *(f"{s:.1f} s" for s in seconds))
    print(f"radius_ {model.radius_}, peak {peak_gigabytes():.2f} GB")


def against_peers(label, clouds, parameters, *rivals):
    """Time the measures that pgeof gives, and the defaults, beside the fastest rival."""
    alike = CovarianceFeatures(measures=PGEOF, ground_radius=None, n_jobs=-1, **parameters)
    usual = CovarianceFeatures(n_jobs=-1, **parameters).fit(clouds)
    local = [np.float32(cloud - cloud.mean(axis=0)) for cloud in clouds]
    # A peer that computed something else would make the ratio meaningless.
    difference = alike.fit_transform(clouds)[0][:, 3:6] - rivals[0](local[0])[:, :3]
    assert np.median(abs(difference)) < 0.05, np.median(abs(difference))
    calls = [partial(own.transform, clouds) for own in (alike, usual)]
    calls += [lambda rival=rival: [rival(cloud) for cloud in local] for rival in rivals]
    same, default, *others = best_times(*calls) * 1e3 / len(clouds)
    ratios = (f"{min(others) / own:.1f}" for own in (same, default))
    table_row(label, f"{same:,.2f}", f"{default:,.2f}", f"{min(others):,.2f}", *ratios)


def speed(given):
    scan = load(given.data, "oakland")[0][5:6]
    objects = [cloud.copy() for cloud in load(given.data, "modelnet40")[0][7::300]]
    large = list(make_shapes(1, 100_000)[0])
    cores = f"Cores: {len(os.sched_getaffinity(0))}"
    table_row(cores, "pgeof's measures, ms", "Default measures", "Peer", "Ratio", "With defaults")
    table_row(*["---"] * 6)
    for label, clouds, ranks in [
        ("Scan, 32 neighbours", scan, [32]),
        ("Scan, 8", scan, [8]),
        ("Scan, 16, 64 and 256", scan, [16, 64, 256]),
        ("Object of 100,000 points, 32", large, [32]),
        ("1,024 points, 32", objects, [32]),
        ("100 points, 32", [cloud[:100] for cloud in objects], [32]),
    ]:
        rival = partial(peers.pgeof_by_rank, ranks=ranks)
        against_peers(label, clouds, {"n_neighbors": ranks}, rival, partial(rival, search=True))
    best = {"n_neighbors": range(10, 101, 10), "best_scale": True}
    against_peers("Scan, best of 10, 20, ... 100", scan, best, peers.pgeof_best)
    by_radius = peers.pgeof_by_radius, peers.jakteristics_by_radius
    rivals = (partial(rival, radius=0.3) for rival in by_radius)
    against_peers("Scan, radius 0.3 m", scan, {"radius": 0.3}, *rivals)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="folder with oakland.npz and modelnet40.npz")
    parser.add_argument("what", choices=["accuracy", "speed"])
    parser.add_argument("--validate", action="store_true", help="3 folds of the training scans")
    parser.add_argument("--no-context", dest="context", action="store_false")
    given = parser.parse_args()
    {"accuracy": accuracy, "speed": speed}[given.what](given)


if __name__ == "__main__":
    main()
