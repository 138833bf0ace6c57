"""Columns from a matrix of mean products, which ignore how the axes are named and signed.

Swapping or negating axes only reorders the values, and so the matrix's entries. A statistic
of the entries that trade places is the same in all those poses, and no pose need be computed.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ._point_values import VALUES, Value
from ._poses import SIGNED_PERMUTATIONS
from ._typing import Floats, Integers

_KEEPS_Z = abs(SIGNED_PERMUTATIONS[:, 2, 2]) == 1
_UPRIGHT = SIGNED_PERMUTATIONS[:, 2, 2] == 1
_KEEPS_AXES = _KEEPS_Z & (abs(SIGNED_PERMUTATIONS[:, 0, 0]) == 1)
_GROUPS = {
    "posed": SIGNED_PERMUTATIONS[:1],
    "wedge": SIGNED_PERMUTATIONS[_KEEPS_AXES & _UPRIGHT],
    "pyramid": SIGNED_PERMUTATIONS[_UPRIGHT],
    "box": SIGNED_PERMUTATIONS[_KEEPS_AXES],
    "prism": SIGNED_PERMUTATIONS[_KEEPS_Z],
    "cube": SIGNED_PERMUTATIONS,
}
_PLACES = {value: place for place, value in enumerate(VALUES)}


def reordering(pose: Floats) -> Integers:
    """Give the place of each value once its direction is turned."""

    def place(value: Value) -> int:
        turned = (pose @ value.direction).astype(int)
        options = (_PLACES.get(Value(value.kind, tuple(d.tolist()))) for d in (turned, -turned))
        return next(found for found in options if found is not None)

    return np.array([place(value) for value in VALUES])


class Block(NamedTuple):
    """One statistic of each set of entries that trade places."""

    statistic: str
    #: (poses, columns) indices into the flat matrix.
    entries: Integers
    #: For each pose, -1 if it is a mirror image.
    signs: Floats
    #: These make distances between rows those between the whole matrices.
    factors: Floats

    def columns(self, matrix: Floats) -> Floats:
        """Give the block's part of a cloud's row."""
        posed = matrix.take(self.entries)
        if self.statistic == "hand":
            posed *= self.signs[:, None]
        reduced = posed.std(axis=0) if self.statistic == "std" else posed.mean(axis=0)
        return np.asarray(reduced * self.factors)

    def names(self) -> list[str]:
        """Name each column by the first pair of values in its set."""
        pairs = zip(*np.divmod(self.entries[0], len(VALUES)), strict=True)
        return [f"{VALUES[one]}_{VALUES[other]}" for one, other in pairs]


@cache
def block_of(name: str) -> Block:
    """Build a block such as "box_std": a statistic over the poses in which a box looks alike."""
    group, statistic = name.split("_")
    orders = np.array([reordering(pose) for pose in _GROUPS[group]])
    signs = np.linalg.det(_GROUPS[group]).round()
    one, other = (orders[:, side] for side in np.triu_indices(len(VALUES)))
    entries = np.minimum(one, other) * len(VALUES) + np.maximum(one, other)
    stays = entries == entries[0]
    sizes = len(orders) / stays.sum(axis=0)
    # Some columns would always be zero.
    varies = {"mean": True, "std": sizes > 1, "hand": ~stays[signs < 0].any(axis=0)}[statistic]
    kept = varies & (entries[0] == entries.min(axis=0))
    factors = np.sqrt(sizes * np.where(one[0] == other[0], 1, 2))
    return Block(statistic, np.ascontiguousarray(entries[:, kept]), signs, factors[kept])


_AXES_LAST = [reordering(np.roll(np.eye(3), shift, axis=0)) for shift in range(3)]


def roundest_axis_last(matrix: Floats) -> Floats:
    """Rename the axes in turn, until z is the one about which the cloud is most symmetric."""
    options = [matrix.take(order, 0).take(order, 1) for order in _AXES_LAST]
    symmetric = [np.square(block_of("prism_mean").columns(option)).sum() for option in options]
    return options[int(np.argmax(symmetric))]
