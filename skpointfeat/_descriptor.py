"""Transformers that append columns, worked out from the coordinates one tile at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ._backends import steps_in
from ._base import BatchStep, CloudStep, PointTransformer
from ._kernels.copies import share_with_copies
from ._kernels.cuda import filling
from ._kernels.threads import each
from ._kernels.tiles import Tile, tiles_of, tiles_with_rows
from ._kernels.tree import Tree, build_tree, build_tree_and_copy
from ._progress import with_progress
from ._typing import Batch, Floats, Integers
from ._validation import as_floats, check_values

#: ``fill(tile, out, rows, first_column)`` writes the tile's points to ``out[rows]``.
Fill = Callable[[Tile, Floats, Integers, int], None]
#: ``prepare(tree, n_threads, dtype)`` does what needs the whole cloud, for an ``out`` of that type.
Prepare = Callable[[Tree, int, Any], Fill]


class Descriptor(PointTransformer):
    """A transformer whose new columns depend only on x, y and z."""

    def _preparer(self) -> Prepare:
        raise NotImplementedError

    def _cloud_step(self) -> CloudStep:
        return Chain([self]).describe

    def _gpu_preparer(self) -> filling.Prepare:
        raise NotImplementedError

    def _gpu_step(self) -> BatchStep:
        return partial(filling.append_columns, self._gpu_preparer())

    def _through_gpu(self, step: BatchStep, clouds: Batch, out: Batch) -> None:
        if len(clouds) > 1:
            return super()._through_gpu(step, clouds, out)
        # A cloud that has a chunk to itself may have more features than the GPU can hold.
        check_values(clouds[0])
        return Chain([self]).describe(as_floats(clouds[0]), out[0], 1)


def descriptors_in(features: Any) -> list[Descriptor] | None:
    """Give the descriptors that ``features`` consists of, or None if it holds anything else."""
    steps = steps_in(features)
    return steps if all(isinstance(step, Descriptor) for step in steps) else None


class Chain:
    """Fitted descriptors that share one index of each cloud, and one pass over its tiles."""

    def __init__(self, descriptors: Sequence[Descriptor]) -> None:
        edges = np.cumsum([0, *(d._n_new_columns() for d in descriptors)]).tolist()
        steps = list(zip(descriptors, map(range, edges, edges[1:]), strict=True))
        self._on_cpu = [(d._preparer(), columns) for d, columns in steps if d.backend == "cpu"]
        self._on_gpu = [(d._gpu_preparer(), columns) for d, columns in steps if d.backend != "cpu"]
        self.n_new_columns: int = edges[-1]

    def prepare(self, tree: Tree, n_threads: int, dtype: Any) -> Fill:
        """Give one ``Fill`` for the columns of all the descriptors that run on the CPU."""
        fills = [(prepare(tree, n_threads, dtype), own.start) for prepare, own in self._on_cpu]

        def fill_all(tile: Tile, out: Floats, rows: Integers, first_column: int) -> None:
            for fill, start in fills:
                fill(tile, out, rows, first_column + start)

        return fill_all

    def describe(
        self, cloud: Floats, out: Floats, n_threads: int, label: str | None = None
    ) -> None:
        """Write a cloud and its new columns to ``out``. A ``label`` shows a progress bar."""
        if self._on_cpu:
            on_cpu = self._to_file if isinstance(out, np.memmap) else self._to_memory
            on_cpu(cloud, np.asarray(out), n_threads, label)
        if self._on_gpu:
            strips = filling.describe_in_strips(self._on_gpu, cloud, np.asarray(out))
            list(with_progress(((count, None) for count in strips), len(cloud), label, "point"))

    def _to_memory(self, cloud: Floats, out: Floats, n_threads: int, label: str | None) -> None:
        tree, width = build_tree_and_copy(cloud, out, n_threads), cloud.shape[1]
        fill = self.prepare(tree, n_threads, out.dtype)

        def fill_tile(tile: Tile) -> tuple[int, None]:
            return len(tile), fill(tile, out, tree.row[tile.start : tile.stop], width)

        list(with_progress(each(fill_tile, tiles_of(tree), n_threads), tree.size, label, "point"))
        share_with_copies(tree, out, width)

    def _to_file(self, cloud: Floats, out: Floats, n_threads: int, label: str | None) -> None:
        """Finish each tile at once: a page touched again goes to disk again."""
        tree, width = build_tree(cloud, n_threads), cloud.shape[1]
        jobs, fill = tiles_with_rows(tree, cloud), self.prepare(tree, n_threads, out.dtype)

        def fill_tile(job: tuple[Tile, Integers]) -> tuple[int, None]:
            tile, rows = job
            fill(tile, out, tree.row[tile.start : tile.stop], width)
            out[rows, :width] = cloud[rows]
            copies = rows[tree.first_copy[rows] != rows]
            out[copies, width:] = out[tree.first_copy[copies], width:]
            return len(rows), None

        list(with_progress(each(fill_tile, jobs, n_threads), len(cloud), label, "point"))
