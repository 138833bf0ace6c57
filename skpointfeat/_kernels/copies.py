"""A cloud's repeated points, which its tree holds once."""

import numpy as np

from .._typing import Floats, Integers
from .jit import kernel
from .tree import Tree


def rows_in_order(tree: Tree, cloud: Floats) -> Integers:
    """Give all of a cloud's rows in tree order, with a point's copies sorted by channels."""
    if tree.size == len(cloud):
        return tree.row
    n_copies, repeated = tree.weight.astype(np.int32), np.flatnonzero(tree.weight > 1)
    rows, position = tree.row.repeat(n_copies), np.full(len(cloud), -1, np.int32)
    position[tree.row[repeated]] = repeated
    position = position[tree.first_copy]
    copies = np.flatnonzero(position >= 0)
    in_order = np.lexsort([*cloud[copies, 3:].T, position[copies]])
    rows[(n_copies > 1).repeat(n_copies)] = copies[in_order]
    return rows


def share_with_copies(tree: Tree, values: Floats, first_column: int = 0) -> None:
    """Give each repeated point its first copy's ``values[row, first_column:]``."""
    if tree.size < len(tree.first_copy):
        _copy_rows(tree.first_copy, values, first_column)


@kernel
def _copy_rows(source: Integers, values: Floats, first_column: int) -> None:
    for row in range(len(values)):
        if source[row] != row:
            for column in range(first_column, values.shape[1]):
                values[row, column] = values[source[row], column]
