"""The two papers' studies, as Markdown tables of test accuracy."""

import argparse
from functools import cache
from itertools import product

import numpy as np
import torch
from common import splits, table_row, turned
from scipy.spatial.transform import Rotation
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skpointfeat import CanonicalPoseAligner, ConeODFTransformer, ELMDistanceFieldEmbedder
from skpointfeat.nn import ODFNetClassifier, PointMLPClassifier

EMBEDDER = {"k": 32, "m": 128, "radius": 0.3}
SWEEPS = {"k": (8, 128), "m": (32, 512), "radius": (0.1, 0.6)}
TILTS = {"0": 0, "π/4": 0.25, "π/2": 0.5, "3π/4": 0.75, "π": 1}
AUGMENTATION = {None: "auto", "z": ("stretch", "z_rotation"), "any": ("stretch", "any_rotation")}


def percent(head, clouds, truth):
    return f"{100 * head.score(clouds, truth):.1f}"


def header(*cells):
    print()
    table_row(*cells)
    table_row(*["---"] * len(cells))


def without_coordinates(clouds):
    return [cloud * (np.arange(cloud.shape[1]) >= 3) for cloud in clouds]


def tilted(clouds, most):
    angles = np.random.default_rng(0).uniform(-most, most, (len(clouds), 3))
    return [Rotation.from_euler("xyz", a).apply(c) for a, c in zip(angles, clouds, strict=True)]


def embedding_studies(training, test, options):
    def fit(*steps, **more):
        features = make_pipeline(*steps) if steps else None
        return PointMLPClassifier(features=features, **options, **more).fit(*training)

    def embedder(**changes):
        return ELMDistanceFieldEmbedder(**EMBEDDER | changes)

    base = fit(embedder())
    header("ELM and MLP", "Accuracy")
    table_row(
        ", ".join(f"{name}={value}" for name, value in EMBEDDER.items()), percent(base, *test)
    )
    for name, values in SWEEPS.items():
        for value in values:
            table_row(f"{name}={value}", percent(fit(embedder(**{name: value})), *test))
    table_row('radius_mode="knn"', percent(fit(embedder(radius_mode="knn")), *test))
    for n_points in (512, 256):
        table_row(f"{n_points} points", percent(fit(embedder(), n_points=n_points), *test))
    alone = fit(embedder(), FunctionTransformer(without_coordinates))
    table_row("ELM without coordinates", percent(alone, *test))
    table_row("Coordinates without ELM", percent(fit(), *test))

    header("Largest angle", *TILTS, "π/4, half size")
    clouds, truth = test
    tests = [tilted(clouds, np.pi * share) for share in TILTS.values()]
    tests.append([cloud / 2 for cloud in tests[1]])
    aligned = fit(CanonicalPoseAligner(), embedder())
    for name, head in (("As given", base), ("After the aligner", aligned)):
        table_row(name, *(percent(head, moved, truth) for moved in tests))


def odfnet_studies(training, test, options):
    @cache
    def fit(directions, pivot, invariant, rotation, odf_dir=True, odf_glob=True):
        return ODFNetClassifier(
            odf=ConeODFTransformer(directions=directions, pivot=pivot),
            invariant=invariant,
            odf_dir=odf_dir,
            odf_glob=odf_glob,
            augment=AUGMENTATION[rotation],
            **options,
        ).fit(*training)

    header("Pivot", "12 directions", "42", "162")
    for pivot in ("xy", "xyz"):
        table_row(pivot, *(percent(fit(n, pivot, False, None), *test) for n in (12, 42, 162)))

    header("ODFDir", "ODFGlob", "Accuracy")
    for blocks in list(product((True, False), repeat=2))[1:]:
        names = ("yes" if on else "no" for on in blocks)
        table_row(*names, percent(fit(42, "xy", False, None, *blocks), *test))

    header("Invariant inputs", "Pivot", "z/z", "SO(3)/SO(3)", "z/SO(3)")
    clouds, truth = test
    tests = {kind: turned(clouds, kind, np.random.default_rng(0)) for kind in ("z", "any")}
    for invariant, pivot in product((False, "inputs"), ("xy", "xyz")):
        cells = (
            percent(fit(42, pivot, invariant, trained), tests[tested], truth)
            for trained, tested in (("z", "z"), ("any", "any"), ("z", "any"))
        )
        table_row("yes" if invariant else "no", pivot, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="folder with modelnet40.npz")
    parser.add_argument("paper", choices=["embedding", "odfnet"])
    parser.add_argument("--task", choices=["modelnet10", "modelnet40"], default="modelnet10")
    parser.add_argument("--preset", choices=["compact", "paper"], default="compact")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    torch.set_num_threads(given.threads)
    options = {
        "preset": given.preset,
        "device": given.device,
        "max_epochs": given.epochs,
        "n_jobs": given.threads,
        "n_votes": 1,
    }
    studies = embedding_studies if given.paper == "embedding" else odfnet_studies
    studies(*splits(given.data, given.task), options)


if __name__ == "__main__":
    main()
