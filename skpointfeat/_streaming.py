"""Running a fitted ``features`` on a few clouds, in each of some poses."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ._backends import steps_in
from ._cluster import kept_local
from ._elm import ELMDistanceFieldEmbedder
from ._errors import CloudError
from ._kernels.cuda.arrays import on_gpu
from ._poses import batch_in_pose, in_pose
from ._typing import Batch, Floats
from ._validation import check_batch

#: Takes clouds, and gives a batch of them with their features for each pose.
Stream = Callable[[Batch], Iterable[Iterable[Floats]]]

# Poses times m times k. Beyond it, the wider product costs more than a shared search saves.
_MOST_SHARED_WEIGHTS = 2**15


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
