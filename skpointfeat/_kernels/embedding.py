"""ELM weights of the distance field around each point, one tile of points at a time."""

import numpy as np

from .._typing import Floats, Integers
from .dual_tree import Hierarchy, hierarchy, walk_distances
from .grid import build_grid, grid_distances
from .jit import inner, kernel
from .simd import LANES, WIDE_LANES, aligned_floats, fma, load_wide, store
from .tiles import cut_run
from .tree import Tree, bounds, padded, position_buffer, within

# Patches work in float32 about their own middle, which is exact enough up to this many radii.
PATCH_SIDE = 32.0
# Few points suit the grid, until a patch is so narrow that its surroundings are most of the work.
_PATCH_POINTS, _SHORT_SIDE = 4096, 4.0


def as_panels(projection: Floats) -> Floats:
    """Cut an (m, k) matrix into float32 column panels of shape (m, WIDE_LANES)."""
    m, k = projection.shape
    wide = np.zeros((m, k + -k % WIDE_LANES), np.float32)
    wide[:, :k] = projection
    panels = aligned_floats(wide.size)
    panels[:] = wide.reshape(m, -1, WIDE_LANES).swapaxes(0, 1).ravel()
    return panels.reshape(-1, m * WIDE_LANES)


@inner
def _project(field: Floats, panels: Floats, beta: Floats) -> None:
    """Multiply one leaf's field by the panels, into (16, padded k) ``beta``.

    BLAS would start threads of its own, and its rounding depends on the shape it is given.
    """
    for panel in range(len(panels)):
        columns = panels[panel]
        zero = load_wide(columns, 0) * 0
        for i in range(0, LANES, 4):
            a = b = c = d = zero
            for j in range(len(field) // LANES):
                weights, at = load_wide(columns, j * WIDE_LANES), j * LANES + i
                a = fma(weights, field[np.uint64(at)], a)
                b = fma(weights, field[np.uint64(at + 1)], b)
                c = fma(weights, field[np.uint64(at + 2)], c)
                d = fma(weights, field[np.uint64(at + 3)], d)
            store(beta, (i, panel * WIDE_LANES), a)
            store(beta, (i + 1, panel * WIDE_LANES), b)
            store(beta, (i + 2, panel * WIDE_LANES), c)
            store(beta, (i + 3, panel * WIDE_LANES), d)


@kernel
def _patch_points(
    tree: Tree, start: int, stop: int, radius: float, found: Integers
) -> tuple[Floats, Floats]:
    """Give a patch's points, and all that are near it, in radii from its middle."""
    middle, half = np.empty(3), np.empty(3)
    for axis in range(3):
        low, high = bounds(tree.xyz, axis, start, stop)
        middle[axis] = (low + high) / 2
        # A sample is within r of its centre, so the point nearest to it is within 2r.
        half[axis] = max(high - middle[axis], middle[axis] - low) + 2.001 * radius
    reach = half[0] ** 2 + half[1] ** 2 + half[2] ** 2
    count = 0
    for i in range(within(tree, middle[0], middle[1], middle[2], reach, tree.size, found)):
        inside = True
        for axis in range(3):
            inside &= abs(tree.xyz[axis, found[i]] - middle[axis]) <= half[axis]
        found[count] = found[i]
        count += inside
    centres = np.empty((3, padded(stop - start)), np.float32)
    points = np.empty((3, count), np.float32)
    for axis in range(3):
        origin = middle[axis]
        for i in range(centres.shape[1]):
            centres[axis, i] = (tree.xyz[axis, min(start + i, stop - 1)] - origin) / radius
        for i in range(count):
            points[axis, i] = (tree.xyz[axis, found[i]] - origin) / radius
    return centres, points


@kernel
def embed_tile(
    tree: Tree,
    tile_start: int,
    rows: Integers,
    radius: float,
    samples: Hierarchy,
    panels: Floats,
    out: Floats,
    columns: tuple[int, int],
) -> None:
    """Write the weights of a tile's points to a range of ``columns`` in ``out[rows]``."""
    edges = cut_run(
        tree.xyz,
        tile_start,
        tile_start + len(rows),
        _PATCH_POINTS,
        _SHORT_SIDE * radius,
        PATCH_SIDE * radius,
    )
    m, found = samples.xyz.shape[1], position_buffer(tree.size)
    beta = np.empty((LANES, len(panels) * WIDE_LANES), np.float32)
    for patch in range(len(edges) - 1):
        start, stop = edges[patch], edges[patch + 1]
        centres, points = _patch_points(tree, start, stop, radius, found)
        grid = build_grid(centres, m, points)
        if grid.complete:
            field = np.empty((1, m * LANES), np.float32)
        else:
            field = walk_distances(hierarchy(centres, LANES), samples, points)
        for leaf in range(centres.shape[1] // LANES):
            if grid.complete:
                grid_distances(grid, centres, leaf * LANES, samples.xyz, field[0])
            _project(field[0 if grid.complete else leaf], panels, beta)
            first = start + leaf * LANES
            for i in range(min(LANES, stop - first)):
                target = out[rows[first + i - tile_start], columns[0] : columns[1]]
                for column in range(len(target)):
                    target[column] = beta[i, column]
