"""Run a published protocol on a data set's original release."""

import argparse
from functools import partial

import numpy as np
from common import embedding
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from skpointfeat import PointCloudClassifier, PointCloudSegmenter, datasets, metrics

VARIANTS = ["OBJ_ONLY", "OBJ_BG", "PB_T25", "PB_T25_R", "PB_T50_R", "PB_T50_RS"]


def build(given, per_point=False, **options):
    if given.model == "baseline":
        if per_point:
            return PointCloudSegmenter()
        return PointCloudClassifier(**options)

    from skpointfeat import nn

    options |= {"preset": given.preset, "device": given.device, "max_epochs": given.epochs}
    if given.model == "mlp":
        kind = nn.PointMLPSegmenter if per_point else nn.PointMLPClassifier
        return kind(features=embedding(given.preset), **options)
    kind = nn.ODFNetSegmenter if per_point else nn.ODFNetClassifier
    return kind(invariant=given.model == "odfnet-xyz", **options)


def report(name, scores):
    print(f"{name}:", ", ".join(f"{key} {value:.2%}" for key, value in scores.items()), flush=True)


def classify(given, name, load, n_points=None, **options):
    train, test = load(subset="train"), load(subset="test")
    model = build(given, up_axis=train.up_axis, **options)
    model.fit(train.data[:, :n_points], train.target)
    pair = test.target, model.predict(test.data[:, :n_points])
    report(name, {"accuracy": accuracy_score(*pair), "by class": balanced_accuracy_score(*pair)})


def held_out(given, data, group, **options):
    """Give the true and predicted labels of one group, after training on the others."""
    train, test = np.flatnonzero(data.groups != group), np.flatnonzero(data.groups == group)

    def clouds(rows):
        return [data.data[row] for row in rows] if isinstance(data.data, list) else data.data[rows]

    model = build(given, **options).fit(clouds(train), [data.target[row] for row in train])
    return [data.target[row] for row in test], list(model.predict(clouds(test)))


def modelnet(given):
    # The embedding paper takes 2,048 points with normals.
    embeds = given.model == "mlp"
    options = {"source": given.data, "verify": given.verify}
    options |= {"n_points": 2048, "channels": "normals"} if embeds else {}
    load = partial(datasets.fetch_modelnet, int(given.task[-2:]), **options)
    classify(given, given.task, load, normals=3 if embeds else None)


def pointnet_hdf5(given):
    # PointNet and its successors take the first half of each shape's points.
    classify(given, given.task, partial(datasets.load_pointnet_hdf5, given.data), 1024)


def scanobjectnn(given):
    for variant in given.variants:
        classify(given, variant, partial(datasets.load_scanobjectnn, given.data, variant))


def shapenetpart(given):
    # The embedding paper trains on the training split with normals; ODFNet adds validation.
    embeds = given.model == "mlp"
    train, test = (
        datasets.fetch_shapenet_part(
            subset=subset, channels=["normals"] * embeds, source=given.data, verify=given.verify
        )
        for subset in ("train" if embeds else ["train", "val"], "test")
    )
    options = {"category_column": 3, "up_axis": "y", "normals": 4 if embeds else None}
    model = build(given, per_point=True, **options).fit(train.data, train.target)
    pair = test.target, model.predict(test.data)
    known = {"categories": test.categories, "parts": test.parts}
    instance, by_class = metrics.instance_miou(*pair, **known), metrics.class_miou(*pair, **known)
    report(given.task, {"instance mIoU": instance, "class mIoU": by_class})


def scene_scores(truth, predicted):
    right = sum(np.count_nonzero(a == b) for a, b in zip(truth, predicted, strict=True))
    return {"accuracy": right / sum(map(len, truth)), "mIoU": metrics.scene_miou(truth, predicted)}


def s3dis(given):
    rooms = datasets.load_s3dis(given.data, channels="color")
    truth, predicted = [], []
    for area in [5] if given.task == "s3dis-area5" else range(1, 7):
        pair = held_out(given, rooms, area, per_point=True, block_size=1.0)
        report(f"Area {area}", scene_scores(*pair))
        truth, predicted = truth + pair[0], predicted + pair[1]
    if given.task == "s3dis":
        report("6-fold", scene_scores(truth, predicted))


def sydney(given):
    objects = datasets.fetch_sydney(source=given.data)
    scores = [f1_score(*held_out(given, objects, fold), average="weighted") for fold in range(4)]
    report(
        given.task, {"weighted F1": np.mean(scores)} | {f"fold {n}": scores[n] for n in range(4)}
    )


FETCHED = {
    "modelnet40": modelnet,
    "modelnet10": modelnet,
    "shapenetpart": shapenetpart,
    "sydney": sydney,
}
LOCAL = {
    "pointnet-hdf5": pointnet_hdf5,
    "scanobjectnn": scanobjectnn,
    "s3dis-area5": s3dis,
    "s3dis": s3dis,
}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["baseline", "mlp", "odfnet", "odfnet-xyz"])
    parser.add_argument("task", choices=FETCHED | LOCAL)
    parser.add_argument("data", nargs="?", help="your copy's folder; or a mirror or an archive")
    parser.add_argument("--no-verify", dest="verify", action="store_false", help="skip checksums")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--preset", choices=["compact", "paper"], default="compact")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--epochs", type=int)
    given = parser.parse_args(arguments)
    if given.task in LOCAL and not given.data:
        parser.error(f"{given.task} needs the folder of your copy")
    if (given.model, given.task) == ("baseline", "shapenetpart"):
        parser.error("shapenetpart needs a head, since the baseline takes no category")
    (FETCHED | LOCAL)[given.task](given)


if __name__ == "__main__":
    main()
