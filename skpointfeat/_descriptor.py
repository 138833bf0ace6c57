"""Transformers that append columns, worked out from the coordinates one tile at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ._base import CloudStep, PointTransformer
from ._kernels.threads import each
from ._kernels.tiles import Tile, tiles_of, tiles_with_rows
from ._kernels.tree import Tree, build_tree, build_tree_and_copy, share_with_copies
from ._mapping import with_progress
from ._typing import Floats, Integers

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


def descriptors_in(features: Any) -> list[Descriptor] | None:
    """Give the descriptors that ``features`` consists of, or None if it holds anything else."""
    if isinstance(features, Descriptor):
        return [features]
    if type(features) is not Pipeline:
        return [] if features is None or features == "passthrough" else None
    found = [descriptors_in(step) for _, step in features.steps]
    return None if None in found else [step for steps in found for step in steps or ()]


class Chain:
    """Fitted descriptors that share one index of each cloud, and one pass over its tiles."""

    def __init__(self, descriptors: Sequence[Descriptor]) -> None:
        self._preparers = [descriptor._preparer() for descriptor in descriptors]
        self._starts = np.cumsum([0, *(d._n_new_columns() for d in descriptors)]).tolist()
        self.n_new_columns: int = self._starts[-1]

    def prepare(self, tree: Tree, n_threads: int, dtype: Any) -> Fill:
        """Give one ``Fill`` for all the descriptors' columns."""
        fills = [prepare(tree, n_threads, dtype) for prepare in self._preparers]

        def fill_all(tile: Tile, out: Floats, rows: Integers, first_column: int) -> None:
            for fill, start in zip(fills, self._starts, strict=False):
                fill(tile, out, rows, first_column + start)

        return fill_all

    def describe(
        self, cloud: Floats, out: Floats, n_threads: int, label: str | None = None
    ) -> None:
        """Write a cloud and its new columns to ``out``. A ``label`` shows a progress bar."""
        tree, width = build_tree_and_copy(cloud, out, n_threads), cloud.shape[1]
        fill = self.prepare(tree, n_threads, out.dtype)

        def fill_tile(tile: Tile) -> tuple[int, None]:
            return len(tile), fill(tile, out, tree.row[tile.start : tile.stop], width)

        list(with_progress(each(fill_tile, tiles_of(tree), n_threads), tree.size, label, "point"))
        share_with_copies(tree, out, width)

    def describe_to_file(
        self, cloud: Floats, out: Floats, n_threads: int, label: str | None
    ) -> None:
        """Do the same, finishing each tile at once: a page touched again goes to disk again."""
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
