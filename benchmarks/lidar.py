"""The segmenter's accuracy on Oakland."""

import argparse
import time

import numpy as np
from common import load, peak_gigabytes, splits, table_row
from sklearn.metrics import jaccard_score
from sklearn.model_selection import KFold

from skpointfeat import PointCloudSegmenter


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="folder with oakland.npz")
    parser.add_argument("--validate", action="store_true", help="3 folds of the training scans")
    parser.add_argument("--no-context", dest="context", action="store_false")
    accuracy(parser.parse_args())


if __name__ == "__main__":
    main()
