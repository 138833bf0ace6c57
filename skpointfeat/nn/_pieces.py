"""The pieces that a network sees at once: whole clouds, or blocks of a scan."""

from typing import NamedTuple

import numpy as np

from .._kernels.cuda.arrays import to_host
from .._kernels.local import centre
from .._kernels.selection import spread_evenly
from .._poses import UPRIGHT
from .._typing import Floats, Integers

# Irrational, so that no lattice sits on the blocks' faces, and no two grids coincide.
_GOLDEN, _GRID_SHIFT = 0.6180339887498949, 0.4142135623730951


class Piece(NamedTuple):
    """Some rows of one cloud."""

    #: The cloud's place in its batch.
    source: int
    #: In an order that depends on the points' geometry alone.
    rows: Integers


def rows_by_radius(cloud: Floats) -> Integers:
    """Order rows by distance from the centroid.

    A seeded draw from this order picks the same points however the cloud was turned or shuffled.
    """
    points, _, radius, _ = centre(to_host(cloud[:, :3]))
    steps = np.rint(np.sqrt(np.einsum("ij,ij->i", points, points)) * (2.0**30 / (radius or 1)))
    order = np.argsort(steps)
    tied = np.diff(steps[order]) == 0
    if tied.any():
        among = np.r_[tied, False] | np.r_[False, tied]
        rows = order[among]
        order[among] = rows[np.lexsort([*to_host(cloud[rows]).T, steps[rows]])]
    return order.astype(np.min_scalar_type(len(cloud)))


def cut(
    cloud: Floats, source: int, block_size: float | None, up_axis: str, grid: int
) -> list[Piece]:
    """Give a cloud whole, or as upright square columns. Each ``grid`` is shifted differently."""
    if block_size is None:
        return [Piece(source, rows_by_radius(cloud))]
    ground = centre(to_host(cloud[:, :3])).points @ UPRIGHT[up_axis][:2].T
    cells = np.floor(ground / block_size + (_GRID_SHIFT + grid * _GOLDEN))
    order = np.lexsort(cells.T).astype(np.min_scalar_type(len(cloud)))
    blocks = np.split(order, 1 + np.flatnonzero(np.diff(cells[order], axis=0).any(axis=1)))
    return [Piece(source, rows[rows_by_radius(cloud[rows])]) for rows in blocks]


def withhold(
    pieces: list[Piece], groups: Integers, share: float, seed: int
) -> tuple[list[Piece], list[Piece]]:
    """Split off a seeded share of the pieces, spread over their ``groups``."""
    if not share:
        return pieces, []
    shuffled = np.random.default_rng(seed).permutation(len(pieces))
    # One of each group always stays, so that no class goes untrained.
    spare = np.delete(shuffled, np.unique(groups[shuffled], return_index=True)[1])
    if not len(spare):
        raise ValueError(
            "There are too few clouds to withhold any for validation. Add some, or pass "
            "validation_fraction=0 and callbacks that monitor train_loss."
        )
    spare = spare[np.argsort(groups[spare], kind="stable")]
    count = min(max(round(share * len(pieces)), 1), len(spare))
    withheld = spare[spread_evenly(count, len(spare))]
    kept = np.delete(np.arange(len(pieces)), withheld)
    return [pieces[i] for i in kept], [pieces[i] for i in withheld]


def in_runs(count: int, length: int) -> Integers:
    """Cover ``range(count)`` with rows of one length. The last wraps round to the start."""
    length = min(length, count)
    return (np.arange(count + -count % length) % count).reshape(-1, length)
