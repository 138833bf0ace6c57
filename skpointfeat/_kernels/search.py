"""The neighbours of up to 16 close points at once, one in each lane, with ties included.

A neighbour is held as a key: its squared distance, with its position in the lowest bits. That
blurs a distance by far less than a tie's tolerance, and lets sorting move one number.

Neighbours are read slot by slot. The first slots hold each lane's least keys, in order. Each later
slot holds one point for all lanes, so a crowd of ties takes no more room than its positions.
"""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .jit import inner
from .local import tie_width
from .shuffles import append_positions
from .simd import (
    LANES,
    aligned_rows,
    bits,
    first_bit,
    fma,
    gather,
    greatest,
    least,
    load,
    repeat,
    sqrt,
    store,
    tagged,
    tags,
    where,
)
from .sorting import BLOCK, keep_least, sort_rows
from .tree import Tree

# The key of no point. Unlike infinity, it can be tagged.
_FAR = 2.0**1020
_EVERY_LANE = 2**LANES - 1
# Positions share the lanes if they lie in one run of this many.
_CLOSE = 8 * LANES
# A leaf is sorted along its length, so an outlier moves its box's centre but not this point.
_MIDDLE_LANE = LANES // 2
# The rows of ``lanes`` after x, y and z.
NOISE, _REACH, _LAST_SORTED = 3, 4, 5
_COPIES = 3


class Neighbourhoods(NamedTuple):
    """What a search leaves behind, and its working space."""

    #: Ascending ranks or radii.
    scales: Floats
    #: (6, LANES): where each point is, the rounding there, and how far its search has come.
    lanes: Floats
    #: (scales, LANES): the distance to the ranked neighbour, or the radius.
    distance: Floats
    #: (1 + scales, LANES): a scale adds the keys above one row, up to the next.
    limit: Floats
    #: The sorted slots, and then room for as many keys as are merged into them at a time.
    keys: Floats
    #: Four rows for each sorted slot: its offsets and its copies.
    near: Floats
    #: For each level of the tree, the order in which to visit a node's children, and their gaps.
    waiting: Floats
    #: (scales, 2): the slots in which each scale's keys lie.
    slots: Integers
    #: The positions in the later slots.
    crowd: Integers
    #: The greatest rank that the tree can supply, or 0 for a search by radius.
    rank: int
    n_sorted: int
    tag_mask: int


def new_neighbourhoods(tree: Tree, scales: Floats, by_rank: bool = True) -> Neighbourhoods:
    """Make the working space for one thread's searches, at ascending ranks or radii."""
    rank = int(min(scales[-1], max(tree.size - 1, 1))) if by_rank else 0
    blocks, n_scales = -(-rank // BLOCK), len(scales)
    n_sorted, n_keys = blocks * BLOCK, (blocks + (blocks + 1) // 2) * BLOCK
    heights = 6, n_scales, 1 + n_scales, n_keys, 4 * n_sorted, 2 * len(tree.level_start)
    rows = aligned_rows(sum(heights))
    lanes, distance, limit, keys, near, waiting = [
        rows[start:stop] for start, stop in pairwise(accumulate(heights, initial=0))
    ]
    slots, crowd = np.empty((n_scales, 2), np.int64), np.empty(tree.size + LANES, np.int32)
    tables = lanes, distance, limit, keys, near, waiting, slots, crowd
    return Neighbourhoods(scales, *tables, rank, n_sorted, 2 ** tree.size.bit_length() - 1)


@inner
def noise_at(tree: Tree, at: int) -> float:
    """Give the rounding of the coordinates at a position."""
    xyz = tree.xyz
    return tree.eps * (max(abs(xyz[0, at]), abs(xyz[1, at]), abs(xyz[2, at])) + tree.offset)


@inner
def widened(eps: float, distance: Any, noise: Any) -> Any:
    """Give the squared distance up to which points tie with ``distance``."""
    distance = distance + tie_width(distance, noise + eps * distance)
    return distance * distance


@inner
def take_points(tree: Tree, positions: Integers, start: int, hoods: Neighbourhoods) -> int:
    """Put the positions from ``start`` that lie close together in the lanes; give how many.

    That is a leaf or, where only some points are wanted, a few. Spare lanes repeat the last.
    """
    count, most = 0, min(len(positions) - start, LANES)
    for lane in range(LANES):
        count += count < most and positions[start + count] // _CLOSE == positions[start] // _CLOSE
        at = positions[start + count - 1]
        for axis in range(3):
            hoods.lanes[axis, lane] = tree.xyz[axis, at]
        hoods.lanes[NOISE, lane] = noise_at(tree, at)
    return count


@inner
def _offsets(lanes: Floats, x: Any, y: Any, z: Any) -> tuple[Any, Any, Any]:
    return x - load(lanes, (0, 0)), y - load(lanes, (1, 0)), z - load(lanes, (2, 0))


@inner
def _key(xyz: Floats, at: Any, lanes: Floats, tag_mask: int, above: Any) -> tuple[Any, Any]:
    """Give one position's offsets and keys. Squared distances up to ``above`` get no key."""
    dx, dy, dz = _offsets(lanes, xyz[0, at], xyz[1, at], xyz[2, at])
    squared = fma(dx, dx, fma(dy, dy, dz * dz))
    return (dx, dy, dz), tagged(where(squared > above, squared, _FAR), tag_mask, at)


@inner
def in_slot(tree: Tree, hoods: Neighbourhoods, slot: int) -> tuple[Any, Any, Any]:
    """Give a slot's offsets, keys and copies. By rank, a point is not its own neighbour."""
    near, row = hoods.near, 4 * slot
    if slot < hoods.n_sorted:
        offsets = load(near, (row, 0)), load(near, (row + 1, 0)), load(near, (row + 2, 0))
        return offsets, load(hoods.keys, (slot, 0)), load(near, (row + _COPIES, 0))
    at = np.uint64(hoods.crowd[slot - hoods.n_sorted])
    offsets, key = _key(tree.xyz, at, hoods.lanes, hoods.tag_mask, 0.0 if hoods.rank else -1.0)
    key = where(key > load(hoods.lanes, (_LAST_SORTED, 0)), key, _FAR)
    return offsets, key, repeat(tree.weight[at] if len(tree.weight) else 1.0)


@inner
def _merge(xyz: Floats, hoods: Neighbourhoods, start: int, stop: int) -> Any:
    """Merge ``crowd[start:stop]`` into the sorted slots; give the least keys that drop out."""
    keys, dropped = hoods.keys, repeat(_FAR)
    kept = hoods.n_sorted if start else 0
    new = (stop - start + BLOCK - 1) // BLOCK * BLOCK if start else hoods.n_sorted
    for i in range(stop - start):
        at = np.uint64(hoods.crowd[np.uint64(start + i)])
        store(keys, (kept + i, 0), _key(xyz, at, hoods.lanes, hoods.tag_mask, 0.0)[1])
    for i in range(stop - start, new):
        store(keys, (kept + i, 0), dropped)
    sort_rows(keys, kept, new)
    if kept:
        keep_least(keys, kept, new)
        for row in range(kept, kept + new, BLOCK):
            dropped = min(dropped, load(keys, (row, 0)))
    return dropped


@inner
def _gap(low: Any, high: Any, other_low: Any, other_high: Any) -> Any:
    return max(max(low - other_high, other_low - high), 0)


@inner
def _walk(
    tree: Tree, hoods: Neighbourhoods, level: int, group: int, count: int, enough: int
) -> tuple[int, int, int]:
    """Go on listing the points within any lane's reach, near nodes first, until ``enough``.

    Gives the level and group at which it stopped, and the length of the list.
    """
    xyz, boxes, level_start = tree.xyz, tree.boxes, tree.level_start
    lanes, waiting = hoods.lanes, hoods.waiting
    widest, entering = greatest(load(lanes, (_REACH, 0))), count == 0
    while level < len(level_start) and count < enough:
        if entering:
            at, entering = level_start[level] + group * LANES, False
            order = gaps = repeat(0.0)
            for axis in range(3):
                first, last = load(boxes, (axis, at)), load(boxes, (axis + 3, at))
                low, high = least(load(lanes, (axis, 0))), greatest(load(lanes, (axis, 0)))
                middle = lanes[axis, _MIDDLE_LANE]
                gap, off = _gap(first, last, low, high), _gap(first, last, middle, middle)
                gaps, order = fma(gap, gap, gaps), fma(off, off, order)
            store(waiting, (2 * level, 0), order)
            store(waiting, (2 * level + 1, 0), gaps)
        near = load(waiting, (2 * level + 1, 0)) <= widest
        if bits(near) == 0:
            level, group = level + 1, group // LANES
            continue
        order = where(near, load(waiting, (2 * level, 0)), np.inf)
        child = first_bit(bits(order <= least(order)))
        waiting[2 * level + 1, child] = np.inf
        node = group * LANES + child
        gaps, box = repeat(0.0), np.uint64(level_start[level] + node)
        for axis in range(3):
            place = load(lanes, (axis, 0))
            gap = _gap(place, place, boxes[axis, box], boxes[axis + 3, box])
            gaps = fma(gap, gap, gaps)
        reaching = bits(gaps <= load(lanes, (_REACH, 0)))
        if reaching and level:
            level, group, entering = level - 1, node, True
        elif reaching:
            at, excess = node * LANES, repeat(np.inf)
            x, y, z = load(xyz, (0, at)), load(xyz, (1, at)), load(xyz, (2, at))
            while reaching:
                lane = np.uint64(first_bit(reaching))
                reaching &= reaching - 1
                dx, dy, dz = x - lanes[0, lane], y - lanes[1, lane], z - lanes[2, lane]
                excess = min(excess, fma(dx, dx, fma(dy, dy, fma(dz, dz, -lanes[_REACH, lane]))))
            count += append_positions(hoods.crowd, count, excess <= 0, at)
    return level, group, count


@inner
def _rank(tree: Tree, hoods: Neighbourhoods) -> None:
    """Fetch the sorted slots' points, and each rank's distance. Too few give the last one's."""
    xyz, near, ranks = tree.xyz, hoods.near, hoods.scales
    for slot in range(hoods.n_sorted):
        at = tags(load(hoods.keys, (slot, 0)), hoods.tag_mask)
        for axis in range(3):
            offset = gather(xyz, (axis, 0), at) - load(hoods.lanes, (axis, 0))
            store(near, (4 * slot + axis, 0), offset)
        repeated = len(tree.first_copy) > tree.size
        store(
            near, (4 * slot + _COPIES, 0), gather(tree.weight, 0, at) if repeated else repeat(1.0)
        )
    before = squared = repeat(0.0)
    slot = 0
    for scale in range(len(ranks)):
        ranked, copies = squared, before
        for later in range(slot, int(min(ranks[scale], hoods.rank))):
            row = 4 * later
            counts = (copies < ranks[scale]) & (load(hoods.keys, (later, 0)) < _FAR)
            dx, dy, dz = load(near, (row, 0)), load(near, (row + 1, 0)), load(near, (row + 2, 0))
            ranked = where(counts, fma(dx, dx, fma(dy, dy, dz * dz)), ranked)
            copies = copies + load(near, (row + _COPIES, 0))
            if bits(counts) == _EVERY_LANE:
                slot, before, squared = later + 1, copies, ranked
        store(hoods.distance, (scale, 0), sqrt(ranked))


@inner
def find_neighbours(tree: Tree, hoods: Neighbourhoods) -> None:
    """Fill ``hoods`` for the points in its lanes."""
    lanes, keys, limit, scales = hoods.lanes, hoods.keys, hoods.limit, hoods.scales
    noise, dropped, n_sorted = load(lanes, (NOISE, 0)), repeat(_FAR), hoods.n_sorted
    level, batch = len(tree.level_start) - 1, n_sorted if n_sorted else tree.size
    farthest = repeat(_FAR**0.5 if n_sorted else scales[-1])
    group = count = merged = 0
    while True:
        store(lanes, (_REACH, 0), widened(tree.eps, farthest, noise))
        level, group, count = _walk(tree, hoods, level, group, count, merged + batch)
        if n_sorted == 0 or merged == count:
            break
        stop = min(merged + batch, count)
        dropped = min(dropped, _merge(tree.xyz, hoods, merged, stop))
        merged, batch, farthest = stop, len(keys) - n_sorted, sqrt(load(keys, (hoods.rank - 1, 0)))
    store(lanes, (_LAST_SORTED, 0), load(keys, (n_sorted - 1, 0)) if n_sorted else repeat(-1.0))
    if n_sorted:
        _rank(tree, hoods)
    store(limit, (0, 0), repeat(-1.0))
    for scale in range(len(scales)):
        if not n_sorted:
            store(hoods.distance, (scale, 0), repeat(scales[scale]))
        store(limit, (scale + 1, 0), widened(tree.eps, load(hoods.distance, (scale, 0)), noise))
    if n_sorted:
        # Only points that dropped out, and tie with the last rank, stay in the crowd.
        outermost = load(limit, (len(scales), 0))
        listed, count = count if bits(dropped <= outermost) else 0, 0
        for i in range(listed):
            tied = bits(in_slot(tree, hoods, n_sorted + i)[1] <= outermost) != 0
            hoods.crowd[count] = hoods.crowd[i]
            count += tied
    start = 0
    for scale in range(len(scales)):
        hoods.slots[scale, 0], hoods.slots[scale, 1] = start, n_sorted + count
        for slot in range(start, n_sorted):
            inside = bits(load(keys, (slot, 0)) <= load(limit, (scale + 1, 0)))
            start += inside == _EVERY_LANE
            if inside == 0:
                hoods.slots[scale, 1] = slot
                break
