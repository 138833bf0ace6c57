"""ELM weights of the distance field around each point."""

from typing import Any

import numpy as np

from ..._typing import Floats
from ..embedding import PATCH_SIDE
from .arrays import to_gpu
from .filling import Fill, Target
from .runtime import blocks_for, cupy, launch, launch_each, strips
from .source import SAMPLE_RUN, TILE_COLUMNS, TILE_ROWS
from .tree import Forest


def embedder(forest: Forest, radii: Floats, samples: Any, projection: Any) -> Fill:
    """Prepare to embed, given float32 CuPy arrays of (m, 3) samples and their (m, k) solution."""
    (m, k), xp = projection.shape, cupy()
    heads, tails = (xp.empty((len(forest.places), 4), np.float32) for _ in range(2))
    arguments = forest.table, to_gpu(radii), forest.places, heads, tails
    launch("split_places", forest.clouds.grid(2), *arguments)
    reaches = forest.local.radii + np.linalg.norm(forest.local.means, axis=1)
    wide = to_gpu(reaches > PATCH_SIDE / 2 * radii, np.int32)

    def fill_strip(strip: range, target: Target) -> None:
        field = xp.empty((m, len(strip)), np.float32)
        arguments = *forest.strip(strip), heads, tails, wide, samples, m, field
        launch_each("distance_field", len(strip), *arguments, copies=blocks_for(m, SAMPLE_RUN))
        tiles = blocks_for(k, TILE_COLUMNS), blocks_for(len(strip), TILE_ROWS)
        product = len(strip), field, projection, m, k, forest.owners[strip.start :]
        launch("project_field", tiles, *product, *target.arguments(strip))

    def fill(positions: range, target: Target) -> None:
        for strip in strips(positions, 4 * m):
            fill_strip(strip, target)

    return fill
