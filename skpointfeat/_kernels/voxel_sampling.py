"""A chosen number of points, each from a voxel of its own."""

import numpy as np

from .._typing import Floats, Integers, Mask
from .columns import Columns, block_at, precedes
from .jit import inner, kernel
from .runs import extremes
from .selection import select
from .voxels import SHIFT

# Sides are irrational, so that a lattice does not sit on the voxels' faces.
_STEPS_PER_HALVING = 24
_FINEST_STEP = 60 * _STEPS_PER_HALVING
# The voxels that a grid may have, and the slots of their table, for each one wanted.
_SURPLUS, _SLOTS = 1.06, 6
_MIX = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)


@inner
def _count(xyz: Floats, size: int, scale: float, most: int, table: Integers, slot: Integers) -> int:
    """Count occupied voxels, up to ``most``, and give each point its voxel's slot in the table.

    A voxel is known by a 63-bit hash.
    """
    for i in range(len(table)):
        table[i] = 0
    found = 0
    for i in range(size):
        code = np.uint64(1)
        for axis in range(3):
            code += np.uint64(np.int64(np.floor(xyz[axis, i] * scale + SHIFT[axis]))) * _MIX[axis]
        code = (code ^ code >> np.uint64(32)) * _MIX[0] | np.uint64(1)
        at = (code >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)
        while table[at] != code:
            if table[at] == 0:
                table[at] = code
                found += 1
                if found == most:
                    return found
            else:
                at = at + np.uint64(1) if at + np.uint64(1) < len(table) else np.uint64(0)
        slot[i] = at
    return found


@inner
def _fit_grid(xyz: Floats, size: int, wanted: int, table: Integers, slot: Integers) -> float:
    """Find voxels per unit length that just give enough, and leave their slots."""
    reach = 1e-200
    for axis in range(3):
        low, high = extremes(xyz, axis, 0, size)
        reach = max(reach, -low, high)
    # On a surface, the count goes with the square of the scale.
    slope, most = _STEPS_PER_HALVING / 2, len(table) * 2 // 3
    too_few, enough, step = -1, _FINEST_STEP + 1, int(slope * np.log2(2.0 * wanted))
    finest, last_step, last_found, tries = _FINEST_STEP, 0, 1, 0
    while True:
        scale = 2.0 ** (step / _STEPS_PER_HALVING) / (np.pi * reach)
        found = _count(xyz, size, scale, most, table, slot)
        if step == enough and found == most:
            # Clusters split all at once. The grid before has too few voxels, but fits the table.
            finest = step = too_few
            continue
        too_few, just_enough = step if found < wanted else too_few, step == enough
        if just_enough or too_few == finest or wanted <= found <= _SURPLUS * wanted + 1:
            return scale
        enough = enough if found < wanted else step
        if tries and found != last_found:
            slope = min(abs((step - last_step) / np.log2(found / last_found)), 96.0)
        last_step, last_found, tries = step, found, tries + 1
        step += int(np.rint(slope * np.log2((1 + _SURPLUS) / 2 * wanted / found)))
        if tries > 4:
            step = min((too_few + enough) // 2, too_few + (1 << min(tries - 3, 10)))
        step = max(min(step, enough - 1), too_few + 1)


@kernel
def _mark(
    columns: Columns,
    channels: Floats,
    wanted: Integers,
    tables: Integers,
    slot: Integers,
    chosen: Mask,
) -> None:
    stop = 0
    for cloud in range(len(wanted)):
        size = columns.sizes[cloud]
        xyz, count = block_at(columns.values, columns.starts[cloud], size), wanted[cloud]
        start, stop = stop, stop + size
        if count == 0:
            continue
        table, own = tables[: _SLOTS * count], channels[start:stop]
        scale = _fit_grid(xyz, size, count, table, slot)
        gaps, best = np.empty(len(table)), np.empty(len(table), np.int32)
        for at in range(len(table)):
            gaps[at] = np.inf
        for i in range(size):
            cell, gap = np.uint32(slot[i]), 0.0
            for axis in range(3):
                place = xyz[axis, i] * scale + SHIFT[axis]
                gap += (place - np.floor(place) - 0.5) ** 2
            if gap < gaps[cell] or (
                gap == gaps[cell] and precedes(xyz, i, best[cell], own, i, best[cell])
            ):
                gaps[cell], best[cell] = gap, i
        found = 0
        for at in range(len(table)):
            gaps[found], best[found] = table[at], best[at]
            found += table[at] != 0
        select(gaps, best, found, min(count, found) - 1)
        for i in range(min(count, found)):
            chosen[start + best[i]] = True


def mark_voxels(columns: Columns, channels: Floats, wanted: Integers, chosen: Mask) -> None:
    """Mark ``wanted`` stacked rows of each cloud, unless it runs out of voxels.

    Each voxel offers the point nearest its middle, and their hashes thin out any surplus.
    """
    tables = np.empty(_SLOTS * max(wanted.tolist()), np.uint64)
    _mark(columns, channels, wanted, tables, np.empty(len(chosen), np.int32), chosen)
