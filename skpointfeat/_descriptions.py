"""The parts from which the baseline's rows are made, and running them over a batch."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from ._aligner import CanonicalPoseAligner
from ._backends import with_backends
from ._elm import ELMDistanceFieldEmbedder
from ._parameters import draw_seeds
from ._point_values import MEASURES
from ._pooling import PointPooling
from ._portions import map_portions
from ._scaler import PoseScaler
from ._shape import QUICK_MEASURES, ShapeEmbedder
from ._typing import Batch, Floats

_RADII, _MOST_DEVIATIONS = (0.15, 0.5), 3
# For each rotation: the poses, and the weight of each way to combine them. A fixed heading
# is kept as the first pose, yet objects of a class seldom all face one way.
_POSES: dict[str | None, tuple[str, dict[str, float]]] = {
    None: ("quarter_turns", {"mean": 1, "std": 1, "first": 0.5}),
    "z": ("quarter_turns", {"mean": 1, "std": 1}),
    "any": ("flips", {"mean": 1, "std": 1}),
}


def parts_for(model: Any, has_channels: bool) -> dict[str, Any]:
    """Give the transformers that a classifier's parameters ask for, by name."""
    accurate, features = model.preset == "accurate", model.features
    embedder = partial(ShapeEmbedder, rotation=model.rotation, up_axis=model.up_axis)
    measures = tuple(MEASURES) if accurate else QUICK_MEASURES if features is None else ()
    measures += ("size",) if model.size else ()
    parts: dict[str, Any] = {"shape": embedder(measures=measures)} if measures else {}
    if accurate and model.rotation is None:
        parts["turned"] = embedder(rotation="z")
    if features is None and accurate:
        seeds = draw_seeds(model.random_state, len(_RADII))
        elm = partial(ELMDistanceFieldEmbedder, k=16, m=64)
        pairs = zip(_RADII, seeds, strict=True)
        features = make_pipeline(*(elm(radius=r, random_state=seed) for r, seed in pairs))
    if features is not None:
        parts["features"] = _pooling(model, features)
    if has_channels or model.normals:
        parts["channels"] = _pooling(model, make_pipeline("passthrough"))
    return parts


def _pooling(model: Any, features: Any) -> Pipeline:
    poses, weights = _POSES[model.rotation]
    align = CanonicalPoseAligner(
        method=None if model.rotation is None else "distance_field",
        up_axis=None if model.rotation == "any" else model.up_axis,
        normals=model.normals,
    )
    pool = PointPooling(
        features=features, poses=poses, pose_statistics=tuple(weights), normals=model.normals
    )
    scale = PoseScaler(weights=tuple(weights.values()), clip=_MOST_DEVIATIONS)
    return Pipeline([("align", align), ("pool", pool), ("scale", scale)])


def describe(model: Any, pipeline: Pipeline, clouds: Batch, fitting: bool) -> Floats:
    """Do what a pipeline's steps up to "describe" do, in float32 and with a model's resources.

    Each step copies its input, so even a batch in memory goes in portions. When ``fitting``,
    each pooled part's scaler is fitted to all of them.
    """

    def running(step: Any) -> Any:
        step = copy(step)
        step.n_jobs = model.n_jobs
        if "backend" in vars(step):
            step.backend = model.backend
        if isinstance(step, PointPooling):
            step.features = with_backends(step.features, model.features)
        return step

    first = [running(pipeline["sample"]), running(pipeline["clean"])]
    parts = [part for _, part in pipeline["describe"].transformer_list]
    paths = [[part] if isinstance(part, ShapeEmbedder) else [part[0], part[1]] for part in parts]
    work = partial(_describe_portion, first, [list(map(running, path)) for path in paths])
    portions = map_portions(work, clouds, model.n_jobs, model._progress_label)
    for place, part in enumerate(parts):
        if isinstance(part, Pipeline):
            if fitting:
                part["scale"].fit(np.vstack([portion[place] for portion in portions]))
            for portion in portions:
                portion[place] = part["scale"].transform(portion[place]).astype(np.float32)
    return np.block(portions)


def _describe_portion(first: list[Any], paths: list[list[Any]], clouds: Batch) -> list[Floats]:
    def through(steps: list[Any], given: Any) -> Any:
        for step in steps:
            given = step.transform(given)
        # A channel may have a large offset, so pooled rows keep their digits until it is gone.
        return given.astype(np.float32) if isinstance(step, ShapeEmbedder) else given

    cleaned = through(first, clouds)
    return [through(path, cleaned) for path in paths]
