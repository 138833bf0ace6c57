"""The ground under each point: the morphological opening of the heights by a disc.

Each point takes the least height within the disc, and then the greatest of those results.
That removes whatever is narrower than the disc.
"""

import numpy as np

from .._typing import Floats, Integers, Mask
from .discs import least_in_discs
from .jit import kernel
from .search import noise_at, widened
from .simd import LANES, whole_vectors
from .threads import in_parts
from .tree import Tree
from .within import position_buffer, within

#: A point is isolated if it has few others within ``_ALONE`` usual distances to this neighbour.
SPACING_RANK = 8
_ALONE, _FEW = 4, 2
# Ground that is this much narrower than it is long says nothing about the slope across it.
_NARROW = 1 / 64


@kernel
def _mark_isolated(tree: Tree, distance: float, first_leaf: int, end_leaf: int, out: Mask) -> None:
    xyz, boxes, found = tree.xyz, tree.boxes, position_buffer(tree.size)
    for leaf in range(first_leaf, end_leaf):
        start, diagonal = leaf * LANES, 0.0
        for axis in range(3):
            diagonal += (boxes[axis + 3, leaf] - boxes[axis, leaf]) ** 2
        if diagonal > distance**2 or start + LANES > tree.size:
            for at in range(start, min(start + LANES, tree.size)):
                reach = widened(tree.eps, distance, noise_at(tree, at))
                near = within(tree, xyz[0, at], xyz[1, at], xyz[2, at], reach, _FEW + 1, found)
                out[at] = near <= _FEW + 1


def _heights(tree: Tree) -> Floats:
    return np.array(tree.xyz[2, : whole_vectors(tree.size)])


def low_strays(tree: Tree, spacing: float, n_threads: int) -> Integers:
    """Give the positions of isolated points that lie under the rest, as false returns do."""
    distance, marks = _ALONE * spacing, np.zeros(tree.size, bool)
    n_leaves = whole_vectors(tree.size) // LANES
    in_parts(lambda a, b: _mark_isolated(tree, distance, a, b, marks), n_leaves, n_threads)
    isolated = np.flatnonzero(marks)
    if len(isolated) == 0:
        return isolated
    heights = _heights(tree)
    heights[isolated] = np.inf
    above = least_in_discs(tree, heights, distance, n_threads, isolated)[isolated]
    return np.asarray(isolated[(tree.xyz[2, isolated] < above) & (above < np.inf)])


def _above_opening(
    tree: Tree, heights: Floats, strays: Integers, radius: float, n_threads: int
) -> Floats:
    """Give how far padded ``heights`` lie above their opening. ``strays`` take no part in it."""
    own, heights[strays] = heights[strays], np.inf
    depths = least_in_discs(tree, heights, radius, n_threads)
    np.negative(depths[: tree.size], out=depths[: tree.size])
    depths[strays] = np.inf
    above = least_in_discs(tree, depths, radius, n_threads)[: tree.size]
    below = own + above[strays]
    above += heights[: tree.size]
    np.maximum(above, 0, out=above)[strays] = np.where(below < np.inf, below, 0)
    return above


def _slope(points: Floats) -> Floats:
    """Fit a plane to (3, n) points."""
    points -= points.mean(axis=1, keepdims=True)
    moments = np.einsum("in,jn->ij", points, points)
    return np.linalg.lstsq(moments[:2, :2], moments[:2, 2], rcond=_NARROW**2)[0]


def height_above_ground(tree: Tree, strays: Integers, radius: float, n_threads: int) -> Floats:
    """Give each position's height above the higher of two openings.

    A level disc follows a slope except near its upper edge, so a second disc is tilted like
    the ground that the first one touches.
    """
    if radius >= 2 * tree.radius:
        # Every disc holds the whole cloud, so both openings are its lowest point.
        heights = tree.xyz[2, : tree.size]
        return np.asarray(heights - (np.delete(heights, strays) if len(strays) else heights).min())
    level = _above_opening(tree, _heights(tree), strays, radius, n_threads)
    touched = level == 0
    touched[strays] = False
    slope = _slope(tree.xyz.take(np.flatnonzero(touched), axis=1))
    heights = _heights(tree)
    for axis in range(2):
        heights[: tree.size] -= slope[axis] * tree.xyz[axis, : tree.size]
    tilted = _above_opening(tree, heights, strays, radius, n_threads)
    return np.asarray(np.minimum(level, tilted, out=level))
