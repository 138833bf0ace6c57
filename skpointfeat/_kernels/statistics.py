"""Column statistics over overlapping sets of rows."""

import numpy as np

from .._typing import Floats, Integers, Mask
from .jit import inner, kernel
from .simd import fma, loader, sqrt, store

STATISTICS = ("mean", "std", "max", "min")

# Coordinates alone fill most of so short a vector.
_WIDTH = 4
_load = loader(_WIDTH)
# Rows handled together, so that they stay in the cache.
_STRIP = 1024
# The last of the running sums is a member's values. The others run from it, so that a large
# mean does not swamp the spread.
_STEPS, _SQUARES, _HIGH, _LOW, _FIRST = range(5)


@inner
def _add_rows(values: Floats, rows: Integers, sets: int, counts: Integers, sums: Floats) -> None:
    """Add some rows to each of the sets that has a bit in ``sets``."""
    for at in range(0, values.shape[1], _WIDTH):
        first = high = low = _load(values, (rows[0], at))
        steps = squares = first * 0
        for row in rows:
            value = _load(values, (row, at))
            step = value - first
            steps, squares = steps + step, fma(step, step, squares)
            high, low = max(value, high), min(value, low)
        for own in range(len(counts)):
            if sets >> own & 1:
                if counts[own] == 0:
                    for part in range(5):
                        store(sums, (own, part, at), first * 0 if part < _HIGH else first)
                shift = first - _load(sums, (own, _FIRST, at))
                moved = fma(shift, len(rows), steps)
                store(sums, (own, _STEPS, at), _load(sums, (own, _STEPS, at)) + moved)
                moved = fma(shift, steps + moved, squares)
                store(sums, (own, _SQUARES, at), _load(sums, (own, _SQUARES, at)) + moved)
                store(sums, (own, _HIGH, at), max(_load(sums, (own, _HIGH, at)), high))
                store(sums, (own, _LOW, at), min(_load(sums, (own, _LOW, at)), low))
    for own in range(len(counts)):
        counts[own] += len(rows) * (sets >> own & 1)


@kernel
def _add_strip(
    xyz: Floats, start: int, values: Floats, codes: Integers, counts: Integers, sums: Floats
) -> None:
    """Sort rows by the sets that they are in, so that each is read once however many those are."""
    rows, ends = np.empty(len(codes), np.int32), np.zeros(257, np.int32)
    for row in range(len(codes)):
        at = np.uint64(start + row)
        values[row, 0], values[row, 1], values[row, 2] = xyz[0, at], xyz[1, at], xyz[2, at]
        ends[np.uint32(codes[row] + 1)] += 1
    for code in range(256):
        ends[code + 1] += ends[code]
    for row in range(len(codes)):
        rows[np.uint32(ends[codes[row]])] = row
        ends[codes[row]] += 1
    for code in range(1, 256):
        if ends[code - 1] < ends[code]:
            _add_rows(values, rows[ends[code - 1] : ends[code]], code, counts, sums)


@kernel
def _as_bits(members: Mask) -> Integers:
    codes = np.zeros(members.shape[1], np.uint8)
    for own in range(len(members)):
        bit = np.uint8(1 << own)
        for row in range(len(codes)):
            codes[row] |= bit if members[own, row] else np.uint8(0)
    return codes


@kernel
def _finish(counts: Integers, sums: Floats) -> None:
    """Turn the running sums into ``STATISTICS``."""
    for own in range(len(counts)):
        for at in range(0, sums.shape[2], _WIDTH):
            step = _load(sums, (own, _STEPS, at)) / counts[own]
            variance = _load(sums, (own, _SQUARES, at)) / counts[own] - step * step
            store(sums, (own, _STEPS, at), _load(sums, (own, _FIRST, at)) + step)
            store(sums, (own, _SQUARES, at), sqrt(max(variance, 0)))


def column_statistics(xyz: Floats, channels: Floats, members: Mask) -> Floats:
    """Give (sets, STATISTICS, 3 + channels) in float64, for up to 8 non-empty sets of rows."""
    width, codes = 3 + channels.shape[1], _as_bits(members)
    values = np.zeros((min(len(channels), _STRIP), width + -width % _WIDTH))
    counts, sums = np.zeros(len(members), np.int64), np.empty((len(members), 5, values.shape[1]))
    for start in range(0, len(channels), _STRIP):
        strip = slice(start, start + _STRIP)
        if width > 3:
            values[: len(channels) - start, 3:width] = channels[strip]
        _add_strip(xyz, start, values, codes[strip], counts, sums)
    _finish(counts, sums)
    return sums[:, : len(STATISTICS), :width]
