"""Segment ShapeNetPart with each neural head, and with the mean of their probabilities."""

import argparse
import time

import numpy as np
from common import splits, table_row
from heads import build
from sklearn.utils import gen_batches

from skpointfeat import metrics


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="folder with shapenetpart.npz")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    training, (clouds, truth) = splits(given.data, "shapenetpart")
    categories = [cloud[0, 3] for cloud in clouds]
    table_row("Seed", "MLP", "ODFNet", "Both", "Time")
    table_row(*["---"] * 5)
    for seed in given.seeds:
        start, predicted = time.perf_counter(), []
        heads = [
            build(model, "shapenetpart", "compact", random_state=seed).fit(*training)
            for model in ("mlp", "odfnet")
        ]
        for some in gen_batches(len(clouds), 256):
            for one, other in zip(
                *(head.predict_proba(clouds[some]) for head in heads), strict=True
            ):
                predicted.append(heads[0].classes_[np.argmax([one, other, one + other], axis=2)])
        known = {"categories": categories, "parts": heads[0].parts_}
        scores = [
            metrics.instance_miou(truth, own, **known) for own in zip(*predicted, strict=True)
        ]
        table_row(seed, *(f"{100 * s:.2f}" for s in scores), f"{time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()
