"""Running a fitted ``features`` on a few clouds, in each of some poses."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from ._backends import steps_in, with_backends
from ._base import PointTransformer
from ._cluster import kept_local
from ._elm import ELMDistanceFieldEmbedder
from ._errors import CloudError, numbered
from ._kernels.cuda.arrays import on_gpu
from ._lazy import LazyClouds
from ._mapping import fitting_sample, take
from ._poses import batch_in_pose, in_pose
from ._typing import Batch, BatchLike, Floats
from ._validation import channels_of, check_batch, mark_if_tiny, unless_lazy

#: Takes clouds, and gives a batch of them with their features for each pose.
Stream = Callable[[Batch], Iterable[Iterable[Floats]]]

# Poses times m times k. Beyond it, the wider product costs more than a shared search saves.
_MOST_SHARED_WEIGHTS = 2**15


class FittingBatch:
    """A checked batch, and a seeded sample of its clouds. Of a lazy batch, no more is read."""

    def __init__(self, X: BatchLike, gpu: bool = False) -> None:
        self.clouds = unless_lazy(partial(check_batch, gpu=gpu), X)
        sample = fitting_sample(self.clouds)
        self.indices = list(sample)
        self.sample: Any
        if isinstance(X, LazyClouds):
            self.channels = channels_of(list(sample.values()))
            with self.numbered():
                self.sample = check_batch(list(sample.values()), gpu=gpu)
        else:
            self.channels, self.sample = channels_of(X), take(self.clouds, self.indices)
        if on_gpu(self.sample):  # CuPy's indexing drops the mark.
            self.sample = mark_if_tiny(self.sample)
        self.n_columns: int = self.sample[0].shape[1]

    def numbered(self) -> AbstractContextManager[None]:
        """Name the sample's clouds by their place in the batch."""
        return numbered(self.indices, self.clouds)


def is_built_in(step: Any) -> bool:
    """Tell whether a step is one of our transformers of clouds. A subclass could do anything."""
    return isinstance(step, PointTransformer) and type(step).__module__ == __package__


def fit_features(features: Any, batch: FittingBatch, y: Any) -> tuple[Any, int]:
    """Fit a clone of ``features`` on the batch's sample; give it and its output's width."""
    if features is None:
        return None, batch.n_columns
    if y is not None and len(y) != len(batch.clouds):
        raise ValueError(f"y has {len(y)} entries for {len(batch.clouds)} clouds.")
    sample, labels = batch.sample, None if y is None else _safe_indexing(y, batch.indices)
    if built_in := all(map(is_built_in, steps_in(features))):
        # They learn only the width, and a pipeline would transform the whole sample to fit them.
        sample, labels = [sample[0][:1]], None
    with batch.numbered(), kept_local():
        fitted = clone(features).fit(sample, labels)
        if built_in:
            width = batch.n_columns + sum(step._n_new_columns() for step in steps_in(fitted))
        else:
            with numbered([smallest := int(np.argmin([len(cloud) for cloud in sample]))]):
                width = describe(fitted, take(sample, [smallest]), None)[0].shape[1]
    return with_backends(fitted, None), width


def describe(features: Any, clouds: Batch, n_columns: int | None, keep_rows: bool = False) -> Batch:
    """Transform clouds, and check that clouds of the right width come out."""
    with kept_local():
        described = features.transform(clouds)
    if len(described) != len(clouds) or np.ndim(described[0]) != 2:
        raise ValueError(
            "features must give one (n_points, 3 + channels) array for each cloud. "
            "Steps that work on pooled rows do not belong there."
        )
    for index, (before, after) in enumerate(zip(clouds, described, strict=True)):
        if keep_rows and len(before) != len(after):
            raise CloudError(
                f"went into features with {len(before)} points and came out with {len(after)}. "
                "A segmenter's features must keep every point.",
                index,
            )
    try:
        return check_batch(described, n_columns or np.shape(described[0])[1], gpu=on_gpu(clouds[0]))
    except CloudError as error:
        problem = f"{error.problem} This is in the output of features."
        raise CloudError(problem, error.index) from None


def can_share_search(features: Any, poses: Floats | None) -> bool:
    """Tell whether one search can serve all the poses. It rounds differently from one for each."""
    return poses is not None and all(
        type(step) is ELMDistanceFieldEmbedder
        and step.backend == "cpu"
        and len(poses) * step.projection_.size <= _MOST_SHARED_WEIGHTS
        for step in steps_in(features) or [None]
    )


def feature_stream(
    features: Any, n_columns: int, poses: Floats | None, normals: int | None, share_search: bool
) -> Stream:
    """Prepare to run ``features``, which gives ``n_columns``, on clouds in ``poses``."""
    if features is None:
        return lambda clouds: [clouds]
    if poses is None:
        return lambda clouds: [describe(features, clouds, n_columns)]
    if share_search:
        return _shared_search_stream(steps_in(features), poses, normals)
    return lambda clouds: (
        describe(features, batch_in_pose(clouds, pose, normals), n_columns) for pose in poses
    )


def _shared_search_stream(
    embedders: list[ELMDistanceFieldEmbedder], poses: Floats, normals: int | None
) -> Stream:
    """Embed all the poses at once, then deal the columns out to them."""
    width = embedders[0].n_features_in_
    widened = []
    columns: list[list[slice]] = [[] for _ in poses]
    for embedder in embedders:
        widened.append(embedder._in_poses(poses, width))
        for own in columns:
            own.append(slice(width, width + embedder.projection_.shape[1]))
            width = own[-1].stop

    def stream(clouds: Batch) -> Iterable[Iterable[Floats]]:
        given = clouds
        for embedder in widened:
            clouds = embedder._transform(clouds)
        for pose, own in zip(poses, columns, strict=True):
            yield (
                np.hstack([in_pose(cloud, pose, normals), *(wide[:, part] for part in own)])
                for cloud, wide in zip(given, clouds, strict=True)
            )

    return stream
