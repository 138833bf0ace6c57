"""ELM weights of the distance field around each point, one tile of points at a time."""

from itertools import pairwise

import numpy as np

from .._typing import Floats, Integers
from .dual_tree import Hierarchy, hierarchy, walk_distances
from .grid import build_grid, grid_distances
from .jit import inner, kernel
from .simd import LANES, WIDE_LANES, aligned_floats, fma, load_wide, store
from .tiles import cut_run
from .tree import Tree, bounds, padded
from .within import position_buffer, within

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
def _write_leaves(
    fields: Floats, panels: Floats, rows: Integers, out: Floats, columns: tuple[int, int]
) -> None:
    """Project the field of each 16 ``rows``, into ``columns`` of ``out``."""
    beta = np.empty((LANES, len(panels) * WIDE_LANES), np.float32)
    for leaf in range(len(fields)):
        _project(fields[leaf], panels, beta)
        for i in range(min(LANES, len(rows) - leaf * LANES)):
            target = out[rows[leaf * LANES + i], columns[0] : columns[1]]
            for column in range(len(target)):
                target[column] = beta[i, column]


@kernel
def _embed_by_grid(
    centres: Floats,
    points: Floats,
    samples: Floats,
    panels: Floats,
    rows: Integers,
    out: Floats,
    columns: tuple[int, int],
) -> bool:
    """Embed a patch, unless it is too dense for a grid."""
    grid = build_grid(centres, samples.shape[1], points)
    if grid.complete:
        field = np.empty((1, samples.shape[1] * LANES), np.float32)
        for at in range(0, len(rows), LANES):
            grid_distances(grid, centres, at, samples, field[0])
            _write_leaves(field, panels, rows[at : at + LANES], out, columns)
    return grid.complete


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
    sides = _SHORT_SIDE * radius, PATCH_SIDE * radius
    edges = cut_run(tree.xyz, tile_start, tile_start + len(rows), _PATCH_POINTS, *sides)
    found = position_buffer(tree.size)
    # Choosing here leaves the walk uncompiled until a cloud is dense enough to need it.
    for start, stop in pairwise(edges.tolist()):
        centres, points = _patch_points(tree, start, stop, radius, found)
        target = panels, rows[start - tile_start : stop - tile_start], out, columns
        if not _embed_by_grid(centres, points, samples.xyz, *target):
            _write_leaves(walk_distances(hierarchy(centres, LANES), samples, points), *target)
