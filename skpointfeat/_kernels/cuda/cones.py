"""The share of each point's neighbours that lies in each cone."""

import numpy as np

from ..cones import Cones
from .arrays import to_gpu
from .filling import Fill, Target, by_strips
from .neighbours import RankSearch
from .runtime import cupy, launch_each
from .tree import Forest

# The 8-byte fields of a ``Neighbourhood``.
_HOOD_FIELDS = 12
# A listed neighbour takes 20 bytes, and ties on a lattice can double their number.
_BYTES_PER_RANK = 40


def cone_counter(forest: Forest, cones: Cones, pivot: int) -> Fill:
    """Prepare to count."""
    xp, search, n_scales = cupy(), RankSearch(forest, cones.ranks), len(cones.ranks)
    n_cones, scale_columns = cones.table.shape[1], np.argsort(cones.sources[:n_scales, 0])
    layout = to_gpu(cones.table), cones.table.shape[1], n_cones, to_gpu(scale_columns, np.int32)
    n_bytes = search.bytes_per_point + 8 * (_HOOD_FIELDS + n_scales) + _BYTES_PER_RANK * search.most

    def fill_strip(strip: range, target: Target) -> None:
        count, around = len(strip), (*forest.strip(strip), forest.places)
        distances = search.distances(strip)
        hoods, n_listed = xp.empty((count, _HOOD_FIELDS), np.int64), xp.zeros(1, np.uint64)
        launch_each("frame_neighbourhoods", count, *around, distances[-1], pivot, hoods, n_listed)
        units = xp.empty((int(n_listed.get()[0]) + 1, 4), np.float32)
        lists = units, xp.empty(len(units), np.float32), xp.empty((count, n_scales), np.int32)
        launch_each("list_neighbours", count, *around, distances, n_scales, hoods, *lists)
        output = forest.owners[strip.start :], *target.arguments(strip)
        launch_each("count_cones", count * n_cones, *layout, n_scales, hoods, *lists, *output)

    return by_strips(fill_strip, n_bytes)
