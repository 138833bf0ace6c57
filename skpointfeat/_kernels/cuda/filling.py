"""Getting a descriptor's columns from its kernels to their rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._typing import Floats
from .arrays import to_gpu
from .batch import Clouds
from .local import LocalClouds
from .runtime import cupy, strips
from .tree import Forest


class Target(NamedTuple):
    """Where a descriptor's columns go."""

    #: One for each tree.
    outputs: Clouds
    #: The row of its output for each position, from position ``start`` on.
    rows: Any
    start: int
    first_column: int

    def arguments(self, positions: range) -> tuple[Any, ...]:
        """Give a kernel's arguments for writing some positions."""
        return self.outputs.table, self.rows[positions.start - self.start :], self.first_column


#: ``fill(positions, target)`` writes a descriptor's columns.
Fill = Callable[[range, Target], None]
#: ``prepare(forest)`` does what needs whole clouds.
Prepare = Callable[[Forest], Fill]


def by_strips(fill_strip: Fill, bytes_per_point: int) -> Fill:
    """Give a ``Fill`` for any number of positions, from one that needs working space for each."""

    def fill(positions: range, target: Target) -> None:
        for strip in strips(positions, bytes_per_point):
            fill_strip(strip, target)

    return fill


def append_columns(prepare: Prepare, clouds: Any, out: Any, leading: Any = None) -> None:
    """Write a batch, or else ``leading``, and then the batch's new columns to ``out``."""
    forest, outputs = Forest(LocalClouds(Clouds(clouds))), Clouds(out)
    copied = forest.clouds if leading is None else Clouds(leading)
    copied.copy_to(outputs)
    prepare(forest)(range(outputs.n_points), Target(outputs, forest.rows, 0, copied.width))


def describe_in_strips(
    descriptors: Sequence[tuple[Prepare, range]], cloud: Floats, out: Floats
) -> Iterator[int]:
    """Write a cloud and some of its new columns to main memory, yielding the points done."""
    forest, width = Forest(LocalClouds(Clouds([to_gpu(cloud[:, :3])]))), cloud.shape[1]
    fills = [(prepare(forest), columns) for prepare, columns in descriptors]

    def block_of(fill: Fill, strip: range, n_columns: int) -> Any:
        block = cupy().empty((len(strip), n_columns), out.dtype)
        in_order = cupy().arange(len(strip), dtype=np.int32)
        fill(strip, Target(Clouds([block]), in_order, strip.start, 0))
        return block.get()

    for strip in strips(range(len(cloud)), out[0].nbytes):
        rows = forest.rows[strip.start : strip.stop].get()
        out[rows, :width] = cloud[rows]
        for fill, columns in fills:
            out[rows, width + columns.start : width + columns.stop] = block_of(
                fill, strip, len(columns)
            )
        yield len(strip)
