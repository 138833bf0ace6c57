"""From clouds to pooled rows: each region's statistics, combined over poses."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, cast

import numpy as np

from ._gpu_mapping import upload
from ._kernels.columns import block_at, centre_columns, local_columns
from ._kernels.cuda.arrays import to_gpu
from ._kernels.cuda.batch import Clouds
from ._kernels.cuda.local import LocalClouds
from ._kernels.cuda.pooling import region_statistics
from ._kernels.regions import region_members
from ._kernels.statistics import column_statistics
from ._streaming import feature_stream
from ._typing import Batch, Floats

# Descriptors are good to float32, so poses that differ by less than this share agree.
_POSE_NOISE = 2.0**-18
POSE_STATISTICS: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda rows: rows.mean(axis=0),
    "std": lambda rows: rows.std(axis=0),
    "first": lambda rows: rows[0],
}


class RowSettings(NamedTuple):
    """All that a row depends on besides its cloud and the features, and so a cache's key."""

    regions: list[int]
    statistics: list[int]
    across: list[str]
    poses: Floats | None
    normals: int | None
    share_search: bool
    backend: str

    def pooler(self, features: Any, n_columns: int) -> Callable[[Batch], Floats]:
        """Prepare to pool what ``features`` gives, which is ``n_columns`` wide."""
        stream = feature_stream(features, n_columns, self.poses, self.normals, self.share_search)
        measure = _measure_on_gpu if self.backend == "cupy" else _measure_on_cpu

        def rows_of(clouds: Batch) -> Floats:
            measured = (measure(posed, self.regions) for posed in stream(clouds))
            rows = [_as_rows(*own, self.statistics) for own in measured]
            return _across_poses(np.stack(rows), self.across)

        return rows_of


def _measure_on_cpu(clouds: Iterable[Floats], regions: list[int]) -> tuple[Floats, Floats]:
    """Give (clouds, regions, STATISTICS, columns), and each cloud's tolerance."""
    pooled, tolerances = [], []
    for cloud in clouds:
        columns = local_columns([cloud], cloud)
        tolerance, xyz = centre_columns(columns)[1][0], block_at(columns.values, 0, len(cloud))
        members = region_members(xyz, len(cloud), tolerance)[regions]
        pooled.append(column_statistics(xyz, cloud[:, 3:], members))
        tolerances.append(tolerance)
    return np.array(pooled), np.array(tolerances)


def _measure_on_gpu(clouds: Any, regions: list[int]) -> tuple[Floats, Floats]:
    local = LocalClouds(Clouds(upload(clouds)))
    return region_statistics(local, regions), to_gpu(local.tolerances)


def _as_rows(pooled: Floats, tolerances: Floats, statistics: list[int]) -> Floats:
    # A scaler would blow up the rounding left where a coordinate's statistic is truly zero.
    xyz = pooled[..., :3]
    pooled[..., :3] = np.where(abs(xyz) <= tolerances.reshape(-1, 1, 1, 1), 0.0, xyz)
    return pooled[:, :, statistics].reshape(len(pooled), -1)


def _across_poses(rows: Floats, statistics: list[str]) -> Floats:
    """Reduce (poses, clouds, columns) to each cloud's columns, statistic after statistic."""
    if not statistics:
        return cast(Floats, rows[0])
    reduced = [POSE_STATISTICS[name](rows) for name in statistics]
    noise = _POSE_NOISE * abs(rows).max(axis=0)
    return np.concatenate([np.where(abs(own) <= noise, 0.0, own) for own in reduced], axis=1)
