"""ELM weights of the distance field around each point."""

from typing import Any

import numpy as np

from ..._typing import Floats
from ..embedding import PATCH_SIDE
from .arrays import to_gpu
from .filling import Fill, Target, by_strips
from .runtime import blocks_for, cupy, launch, launch_each
from .source import CELL_ENTRIES, MOST_LISTED_POINTS, SAMPLE_RUN, TILE_COLUMNS, TILE_ROWS
from .tree import Forest

# Listing a cell costs about three walks, so it must serve many more queries than that.
_QUERIES_PER_CELL, _MOST_CELLS_PER_POINT = 16, 16
# Fewer would make cells so large that their lists overflow.
_FEWEST_SAMPLES = 64
# The 4-byte fields of a ``Lattice``.
_LATTICE_FIELDS = 9


def embedder(forest: Forest, radii: Floats, samples: Any, projection: Any) -> Fill:
    """Prepare to embed, given float32 CuPy arrays of (m, 3) samples and their (m, k) solution."""
    (m, k), xp = projection.shape, cupy()
    heads, tails = (xp.empty((len(forest.places), 4), np.float32) for _ in range(2))
    arguments = forest.table, to_gpu(radii), forest.places, heads, tails
    launch("split_places", forest.clouds.grid(2), *arguments)
    reaches = forest.local.radii + np.linalg.norm(forest.local.means, axis=1)
    wide = to_gpu(reaches > PATCH_SIDE / 2 * radii, np.int32)
    has_lists = m >= _FEWEST_SAMPLES and forest.clouds.sizes.min() <= MOST_LISTED_POINTS
    cells_per_point = min(m // _QUERIES_PER_CELL, _MOST_CELLS_PER_POINT) if has_lists else 0
    lattices = xp.empty((len(radii), _LATTICE_FIELDS), np.int32)
    launch_each("plan_lattices", len(radii), forest.table, heads, wide, cells_per_point, lattices)

    def fill_strip(strip: range, target: Target) -> None:
        field = xp.empty((m, len(strip)), np.float32)
        cells = xp.empty((len(strip) * cells_per_point + 1, CELL_ENTRIES), np.uint16)
        lists = *forest.strip(strip), heads, lattices, cells_per_point, cells
        if cells_per_point:
            launch_each("list_candidates", len(strip) * cells_per_point, *lists)
        arguments = *lists, tails, wide, samples, m, field
        launch_each("distance_field", len(strip), *arguments, copies=blocks_for(m, SAMPLE_RUN))
        tiles = blocks_for(k, TILE_COLUMNS), blocks_for(len(strip), TILE_ROWS)
        product = len(strip), field, projection, m, k, forest.owners[strip.start :]
        launch("project_field", tiles, *product, *target.arguments(strip))

    return by_strips(fill_strip, 4 * m + 2 * CELL_ENTRIES * cells_per_point)
