"""Column statistics over each cloud's regions."""

from typing import Any

import numpy as np

from ..statistics import STATISTICS
from .arrays import to_gpu
from .local import LocalClouds
from .runtime import blocks_for, cupy, launch
from .source import TILE_COLUMNS


def region_statistics(local: LocalClouds, regions: list[int]) -> Any:
    """Give (clouds, regions, STATISTICS, columns) in float64, with x, y and z centred."""
    clouds, points = local.clouds, local.centred(np.eye(3))
    members, tolerances = cupy().empty(clouds.n_points, np.uint8), to_gpu(local.tolerances)
    launch("region_members", (len(clouds),), clouds.table, points, tolerances, members)
    out = cupy().empty((len(clouds), len(regions), len(STATISTICS), clouds.width))
    grid = len(clouds), len(regions), blocks_for(clouds.width, TILE_COLUMNS)
    arguments = points, members, to_gpu(np.array(regions, np.int32)), clouds.width, out
    launch("column_statistics", grid, clouds.table, *arguments)
    return out
