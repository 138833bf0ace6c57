"""The neighbours of up to 16 close points at once, one in each lane, with ties included.

A neighbour is held as a key: its squared distance, with its position in the lowest bits. That
blurs a distance by far less than a tie's tolerance, and lets sorting move one number.

Neighbours are read slot by slot. The first slots hold each lane's least keys, in order. Each later
slot holds one point for all lanes, so a crowd of ties takes no more room than its positions.
"""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .local import tie_width
from .simd import (
    LANES,
    aligned_rows,
    append_positions,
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
# The rows of ``lanes`` after x, y and z.
NOISE, _REACH, _LAST_SORTED = 3, 4, 5


class Neighbourhoods(NamedTuple):
    """What a search leaves behind, and its working space."""

    #: (6, LANES): where each point is, the rounding there, and how far its search has come.
    lanes: Floats
    #: (scales, LANES): the distance to the ranked neighbour, or the radius.
    distance: Floats
    #: (1 + scales, LANES): a scale adds the keys above one row, up to the next.
    limit: Floats
    #: (scales, 2): the slots in which those keys lie.
    slots: Integers
    #: The sorted slots, and then room for as many keys as are merged into them at a time.
    keys: Floats
    n_sorted: int
    #: The positions in the later slots.
    crowd: Integers
    #: The greatest rank that the tree can supply, or 0 for a search by radius.
    rank: int
    tag_mask: int
    #: For each sorted slot, the copies in earlier ones.
    before: Floats
    #: For each level of the tree, the order in which to visit a node's children, and their gaps.
    waiting: Floats


@kernel
def new_neighbourhoods(tree: Tree, n_scales: int, greatest_rank: float) -> Neighbourhoods:
    """Make the working space for searches in a tree. A search by radius has a rank of 0."""
    rank, tag_mask = int(min(greatest_rank, max(tree.size - 1, 1))), 1
    while tag_mask < tree.size:
        tag_mask = 2 * tag_mask + 1
    blocks = (rank + BLOCK - 1) // BLOCK
    n_sorted, n_keys = blocks * BLOCK, (blocks + (blocks + 1) // 2) * BLOCK
    return Neighbourhoods(
        np.empty((6, LANES)),
        np.empty((n_scales, LANES)),
        np.empty((1 + n_scales, LANES)),
        np.empty((n_scales, 2), np.int64),
        aligned_rows(n_keys, np.float64),
        n_sorted,
        np.empty(tree.size + LANES, np.int32),
        rank,
        tag_mask,
        np.empty((n_sorted, LANES)),
        np.empty((2 * len(tree.level_start), LANES)),
    )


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
    """Put the positions from ``start`` that share a leaf in the lanes; give how many.

    Spare lanes repeat the last.
    """
    count, most = 0, min(len(positions) - start, LANES)
    for lane in range(LANES):
        count += count < most and positions[start + count] // LANES == positions[start] // LANES
        at = positions[start + count - 1]
        for axis in range(3):
            hoods.lanes[axis, lane] = tree.xyz[axis, at]
        hoods.lanes[NOISE, lane] = noise_at(tree, at)
    return count


@inner
def _squared(dx: Any, dy: Any, dz: Any) -> Any:
    return fma(dx, dx, fma(dy, dy, dz * dz))


@inner
def _offsets(lanes: Floats, x: Any, y: Any, z: Any) -> tuple[Any, Any, Any]:
    return x - load(lanes, (0, 0)), y - load(lanes, (1, 0)), z - load(lanes, (2, 0))


@inner
def _key(xyz: Floats, at: int, lanes: Floats, tag_mask: int, rank: int) -> Any:
    """Give one position's key in each lane. By rank, a point is not its own neighbour."""
    squared = _squared(*_offsets(lanes, xyz[0, at], xyz[1, at], xyz[2, at]))
    return tagged(where(squared > (0.0 if rank else -1.0), squared, _FAR), tag_mask, at)


@inner
def _copies(tree: Tree, positions: Any) -> Any:
    return gather(tree.weight, 0, positions) if len(tree.first_copy) > tree.size else repeat(1.0)


@inner
def key_in(tree: Tree, hoods: Neighbourhoods, slot: int) -> Any:
    """Give a slot's keys."""
    if slot < hoods.n_sorted:
        return load(hoods.keys, (slot, 0))
    at = np.uint64(hoods.crowd[slot - hoods.n_sorted])
    key = _key(tree.xyz, at, hoods.lanes, hoods.tag_mask, hoods.rank)
    return where(key > load(hoods.lanes, (_LAST_SORTED, 0)), key, _FAR)


@inner
def neighbour(tree: Tree, hoods: Neighbourhoods, slot: int, above: Any, up_to: Any) -> Any:
    """Give a slot's offsets, and its copies where the key lies between two limits."""
    xyz, key = tree.xyz, key_in(tree, hoods, slot)
    if slot < hoods.n_sorted:
        at = tags(key, hoods.tag_mask)
        x, y, z = gather(xyz, (0, 0), at), gather(xyz, (1, 0), at), gather(xyz, (2, 0), at)
        copies = _copies(tree, at)
    else:
        one = np.uint64(hoods.crowd[slot - hoods.n_sorted])
        x, y, z = repeat(xyz[0, one]), repeat(xyz[1, one]), repeat(xyz[2, one])
        copies = repeat(tree.weight[one] if len(tree.weight) else 1.0)
    return _offsets(hoods.lanes, x, y, z), where((key > above) & (key <= up_to), copies, 0)


@inner
def _merge(tree: Tree, hoods: Neighbourhoods, start: int, stop: int) -> Any:
    """Merge ``crowd[start:stop]`` into the sorted slots; give the least keys that drop out."""
    keys, lanes, dropped = hoods.keys, hoods.lanes, repeat(_FAR)
    kept = hoods.n_sorted if start else 0
    new = (stop - start + BLOCK - 1) // BLOCK * BLOCK if start else hoods.n_sorted
    for i in range(stop - start):
        at = np.uint64(hoods.crowd[np.uint64(start + i)])
        store(keys, (kept + i, 0), _key(tree.xyz, at, lanes, hoods.tag_mask, 1))
    for i in range(stop - start, new):
        store(keys, (kept + i, 0), dropped)
    sort_rows(keys, kept, new)
    if kept:
        keep_least(keys, kept, new)
        for row in range(kept, kept + new, BLOCK):
            dropped = min(dropped, load(keys, (row, 0)))
    farthest = sqrt(load(keys, (hoods.rank - 1, 0)))
    store(lanes, (_REACH, 0), widened(tree.eps, farthest, load(lanes, (NOISE, 0))))
    return dropped


@inner
def _gap(low: Any, high: Any, other_low: Any, other_high: Any) -> Any:
    return max(max(low - other_high, other_low - high), 0)


@inner
def _walk(tree: Tree, hoods: Neighbourhoods) -> tuple[int, Any]:
    """List the points within any lane's reach, near nodes first. By rank, the reach shrinks.

    Gives their count, and each lane's least key that is in no sorted slot.
    """
    xyz, boxes, level_start = tree.xyz, tree.boxes, tree.level_start
    lanes, waiting = hoods.lanes, hoods.waiting
    x, y, z = load(lanes, (0, 0)), load(lanes, (1, 0)), load(lanes, (2, 0))
    low, high = (least(x), least(y), least(z)), (greatest(x), greatest(y), greatest(z))
    widest, dropped = greatest(load(lanes, (_REACH, 0))), repeat(_FAR)
    top = level = len(level_start) - 1
    group = count = merged = 0
    entering, batch = True, hoods.n_sorted
    while level <= top or (batch and count > merged):
        if batch and (count - merged >= batch or level > top):
            stop = min(merged + batch, count)
            dropped = min(dropped, _merge(tree, hoods, merged, stop))
            merged, batch = stop, len(hoods.keys) - hoods.n_sorted
            widest = greatest(load(lanes, (_REACH, 0)))
            continue
        if entering:
            at, entering = level_start[level] + group * LANES, False
            order = gaps = repeat(0.0)
            for axis in range(3):
                first, last = load(boxes, (axis, at)), load(boxes, (axis + 3, at))
                middle = (low[axis] + high[axis]) / 2
                gap, off = (
                    _gap(first, last, low[axis], high[axis]),
                    _gap(first, last, middle, middle),
                )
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
    return count, dropped


@inner
def _rank(tree: Tree, ranks: Floats, hoods: Neighbourhoods) -> None:
    """Set the distances and limits from the sorted slots. Too few neighbours give the last."""
    xyz, keys, copies = tree.xyz, hoods.keys, repeat(0.0)
    for slot in range(hoods.rank):
        store(hoods.before, (slot, 0), copies)
        copies = copies + _copies(tree, tags(load(keys, (slot, 0)), hoods.tag_mask))
    for scale in range(len(ranks)):
        ranked = repeat(0.0)
        for slot in range(int(min(ranks[scale], hoods.rank)) - 1, -1, -1):
            key = load(keys, (slot, 0))
            counts = (load(hoods.before, (slot, 0)) < ranks[scale]) & (key < _FAR)
            ranked = max(ranked, where(counts, key, 0))
            if bits(counts) == _EVERY_LANE:
                break
        at = tags(ranked, hoods.tag_mask)
        x, y, z = gather(xyz, (0, 0), at), gather(xyz, (1, 0), at), gather(xyz, (2, 0), at)
        distance = where(ranked > 0, sqrt(_squared(*_offsets(hoods.lanes, x, y, z))), 0)
        store(hoods.distance, (scale, 0), distance)


@kernel
def find_neighbours(tree: Tree, scales: Floats, hoods: Neighbourhoods) -> None:
    """Fill ``hoods`` for the points in its lanes, at ascending ranks or radii."""
    lanes, keys, limit, n_sorted = hoods.lanes, hoods.keys, hoods.limit, hoods.n_sorted
    noise = load(lanes, (NOISE, 0))
    store(lanes, (_REACH, 0), repeat(_FAR) if n_sorted else widened(tree.eps, scales[-1], noise))
    count, dropped = _walk(tree, hoods)
    store(lanes, (_LAST_SORTED, 0), load(keys, (n_sorted - 1, 0)) if n_sorted else repeat(-1.0))
    if n_sorted:
        _rank(tree, scales, hoods)
    store(limit, (0, 0), repeat(-1.0))
    for scale in range(len(scales)):
        if not n_sorted:
            store(hoods.distance, (scale, 0), repeat(scales[scale]))
        store(limit, (scale + 1, 0), widened(tree.eps, load(hoods.distance, (scale, 0)), noise))
    if n_sorted:
        outermost = load(limit, (len(scales), 0))
        listed, count = count if bits(dropped <= outermost) else 0, 0
        for i in range(listed):
            tied = bits(key_in(tree, hoods, n_sorted + i) <= outermost) != 0
            hoods.crowd[count] = hoods.crowd[i]
            count += tied
    start = np.int64(0)
    for scale in range(len(scales)):
        hoods.slots[scale, 0], hoods.slots[scale, 1] = start, n_sorted + count
        for slot in range(start, n_sorted):
            inside = bits(load(keys, (slot, 0)) <= load(limit, (scale + 1, 0)))
            start += inside == _EVERY_LANE
            if inside == 0:
                hoods.slots[scale, 1] = slot
                break
