"""Distances to neighbours of given ranks."""

from typing import Any

import numpy as np

from ..._typing import Floats
from .arrays import to_gpu
from .runtime import cupy, launch, launch_each, strips
from .source import SHARED_RANK
from .tree import Forest


class RankSearch:
    """Searches of a forest for ascending neighbour ranks."""

    def __init__(self, forest: Forest, ranks: Floats) -> None:
        ranks = np.minimum(ranks, forest.clouds.sizes.max()).astype(np.int32)
        self._forest, self._ranks, self.most = forest, to_gpu(ranks), int(ranks[-1])
        self._heap_size = self.most if self.most > SHARED_RANK else 1
        self.bytes_per_point = 8 * (self._heap_size + len(ranks))

    def distances(self, strip: range) -> Any:
        """Give (ranks, positions) distances."""
        heaps = cupy().empty((self._heap_size, len(strip)))
        out = cupy().empty((len(self._ranks), len(strip)))
        arguments = self._forest.places, self._ranks, len(out), heaps, out
        launch_each("rank_distances", len(strip), *self._forest.strip(strip), *arguments)
        return out


def mean_neighbour_distances(forest: Forest, rank: int) -> Floats:
    """Give each cloud's mean distance to the neighbour of one rank."""
    search = RankSearch(forest, np.array([rank], np.float64))
    distances, means = cupy().empty(forest.clouds.n_points), cupy().empty(len(forest.clouds))
    for strip in strips(range(len(distances)), search.bytes_per_point):
        distances[strip.start : strip.stop] = search.distances(strip)[0]
    launch("mean_of_each_cloud", (len(means),), forest.table, distances, means)
    return np.asarray(means.get())
