"""Fit and score one neural head on one data set."""

import argparse
import time

import numpy as np
from common import embedding, peak_gigabytes, splits, turned
from sklearn.manifold import TSNE
from sklearn.metrics import accuracy_score, silhouette_score

from skpointfeat import metrics, nn

TASKS = {
    "modelnet40": {},
    "modelnet10": {},
    "shapenetpart": {"category_column": 3, "up_axis": "y"},
    "oakland": {"block_size": 10.0},
}


def build(model, task, preset, **options):
    options |= {"preset": preset, **TASKS[task]}
    if model == "mlp":
        kind = nn.PointMLPSegmenter if TASKS[task] else nn.PointMLPClassifier
        return kind(features=embedding(preset), **options)
    kind = nn.ODFNetSegmenter if TASKS[task] else nn.ODFNetClassifier
    return kind(invariant=model == "odfnet-xyz", **options)


def scores(task, head, clouds, truth, predicted):
    if task == "oakland":
        return f"scene mIoU {metrics.scene_miou(truth, predicted):.2%}"
    if task == "shapenetpart":
        known = {"categories": [cloud[0, 3] for cloud in clouds], "parts": head.parts_}
        return (
            f"instance mIoU {metrics.instance_miou(truth, predicted, **known):.2%}, "
            f"class mIoU {metrics.class_miou(truth, predicted, **known):.2%}"
        )
    return f"accuracy {accuracy_score(truth, predicted):.2%}"


def report_classifier(head, clouds, truth, predicted):
    if getattr(head, "invariant", False):
        rotated = head.predict(turned(clouds, "any", np.random.default_rng(0)))
        changed = np.count_nonzero(rotated != predicted)
        print(f"rotated: accuracy {accuracy_score(truth, rotated):.2%}, {changed} labels changed")
    if head.settings_["n_votes"] > 1:
        print(f"without voting: {head.set_params(n_votes=1).score(clouds, truth):.2%}")
    vectors = head.shape_vectors(clouds)
    flat = TSNE(random_state=0).fit_transform(vectors)
    whole, projected = (silhouette_score(points, truth) for points in (vectors, flat))
    print(f"silhouette of the shape vectors {whole:.3f}, after t-SNE {projected:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="folder with the .npz files")
    parser.add_argument("model", choices=["mlp", "odfnet", "odfnet-xyz"])
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--preset", choices=["compact", "paper"], default="compact")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--cache-size", type=float, default=2000, help="megabytes of features")
    parser.add_argument("--float32", action="store_true", help="train without bfloat16")
    parser.add_argument("--progress", action="store_true")
    parser.add_argument(
        "--validate", action="store_true", help="score a fifth of the training split instead"
    )
    given = parser.parse_args()
    training, (clouds, truth) = splits(given.data, given.task, given.validate)
    head = build(
        given.model,
        given.task,
        given.preset,
        device=given.device,
        max_epochs=given.epochs,
        cache_size=given.cache_size,
        mixed_precision=not given.float32,
        verbose=given.progress,
    )

    start = time.perf_counter()
    head.fit(*training)
    fitted = time.perf_counter()
    predicted = head.predict(clouds)
    times = f"fit {fitted - start:.0f} s, predict {time.perf_counter() - fitted:.0f} s"
    print(scores(given.task, head, clouds, truth, predicted))
    print(f"{len(head.net_.history)} epochs, {times}", flush=True)
    if not TASKS[given.task]:
        report_classifier(head, clouds, truth, predicted)
    print(f"peak {peak_gigabytes():.2f} GB")


if __name__ == "__main__":
    main()
