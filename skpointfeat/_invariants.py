"""Columns from a matrix of mean products, which ignore how the axes are named and signed.

Swapping or negating axes only reorders the values, and so the matrix's entries. A statistic
of the entries that trade places is the same in all those poses, and no pose need be computed.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ._point_values import Value, values_in
from ._poses import SIGNED_PERMUTATIONS
from ._typing import Floats, Integers

_KEEPS_Z = abs(SIGNED_PERMUTATIONS[:, 2, 2]) == 1
_UPRIGHT = SIGNED_PERMUTATIONS[:, 2, 2] == 1
_KEEPS_AXES = _KEEPS_Z & (abs(SIGNED_PERMUTATIONS[:, 0, 0]) == 1)
# Each is named after a solid that looks the same in all its poses.
_GROUPS = {
    "given": SIGNED_PERMUTATIONS[:1],
    "roof": SIGNED_PERMUTATIONS[_KEEPS_AXES & _UPRIGHT],
    "pyramid": SIGNED_PERMUTATIONS[_UPRIGHT],
    "brick": SIGNED_PERMUTATIONS[_KEEPS_AXES],
    "prism": SIGNED_PERMUTATIONS[_KEEPS_Z],
    "cube": SIGNED_PERMUTATIONS,
}
# Entries are good to about this much, and a scaler would blow up what is only rounding.
_ROUNDING = 2.0**-17


def _reorderings(values: list[Value], poses: Floats) -> Integers:
    """Give, for each pose, the place of each value once its direction is turned."""
    # A value that has no opposite belongs to a line, and is its own.
    places = {(label, tuple(-s for s in way)): i for i, (label, way) in enumerate(values)}
    places |= {value: place for place, value in enumerate(values)}
    turned = (np.array([way for _, way in values]) @ poses.swapaxes(1, 2)).astype(int).tolist()
    labels = [label for label, _ in values]
    return np.array(
        [[places[key] for key in zip(labels, map(tuple, ways), strict=True)] for ways in turned]
    )


class Block(NamedTuple):
    """One statistic of each set of entries that trade places."""

    statistic: str
    #: (poses, columns) indices into the flat matrix.
    entries: Integers
    #: For each pose, -1 if it is a mirror image, and otherwise 1.
    hands: Floats
    #: These make distances between rows those between the whole matrices.
    factors: Floats

    def columns(self, matrix: Floats) -> Floats:
        """Give the block's part of a cloud's row."""
        posed = matrix.take(self.entries)
        if self.statistic == "hand":
            posed *= self.hands[:, None]
        reduced = posed.std(axis=0) if self.statistic == "std" else posed.mean(axis=0)
        return np.asarray((reduced - reduced.clip(-_ROUNDING, _ROUNDING)) * self.factors)

    def names(self, measures: tuple[str, ...]) -> list[str]:
        """Name each column by the first pair of values in its set."""
        values = list(map(str, values_in(measures)))
        pairs = zip(*np.divmod(self.entries[0], len(values)), strict=True)
        return [f"{values[one]}_{values[other]}" for one, other in pairs]


@cache
def block_of(name: str, measures: tuple[str, ...]) -> Block:
    """Build a block such as "cube_std": a statistic over a group's poses."""
    (group, statistic), values = name.split("_"), values_in(measures)
    orders, hands = _reorderings(values, _GROUPS[group]), np.linalg.det(_GROUPS[group]).round()
    one, other = (orders[:, side] for side in np.triu_indices(len(values)))
    entries = np.minimum(one, other) * len(values) + np.maximum(one, other)
    stays = entries == entries[0]
    sizes = len(orders) / stays.sum(axis=0)
    # Some columns would always be zero.
    varies = {"mean": True, "std": sizes > 1, "hand": ~stays[hands < 0].any(axis=0)}[statistic]
    kept = varies & (entries[0] == entries.min(axis=0))
    factors = np.sqrt(sizes * np.where(one[0] == other[0], 1, 2))
    return Block(statistic, np.ascontiguousarray(entries[:, kept]), hands, factors[kept])


@cache
def _cycles(measures: tuple[str, ...]) -> Integers:
    turns = np.array([np.roll(np.eye(3), shift, axis=0) for shift in range(3)])
    return _reorderings(values_in(measures), turns)


def roundest_axis_last(matrix: Floats, measures: tuple[str, ...]) -> Floats:
    """Rename the axes in turn, until z is the one about which the cloud is most symmetric."""
    options = [matrix.take(order, 0).take(order, 1) for order in _cycles(measures)]
    symmetric = block_of("prism_mean", measures).columns
    return max(options, key=lambda option: float(np.square(symmetric(option)).sum()))
