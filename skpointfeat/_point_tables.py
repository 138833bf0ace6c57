"""A scan's points as rows for a classifier: channels and features, but no coordinates."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._backends import has_gpu_step
from ._descriptor import Chain, descriptors_in
from ._kernels.local import localise
from ._kernels.threads import each
from ._kernels.tiles import Tile, tiles_with_rows
from ._kernels.tree import Tree
from ._streaming import describe
from ._typing import Floats, Integers, Mask
from ._validation import mark_if_tiny

# Rows at a time, so that each thread's table and the classifier's working arrays stay small.
_STRIP = 8192


class PointTables:
    """A fitted ``features`` that gives ``n_columns``. CPU descriptors run a tile at a time."""

    def __init__(self, features: Any, n_columns: int) -> None:
        self._features, self._n_columns = features, n_columns
        descriptors = descriptors_in(features)
        self._chain = None if descriptors is None or has_gpu_step(features) else Chain(descriptors)

    def map[Result](
        self,
        work: Callable[[Integers, Floats], Result],
        cloud: Floats,
        tree: Tree,
        n_threads: int,
        wanted: Mask | None = None,
    ) -> Iterator[Result]:
        """Yield ``work(rows, their table)``, for every row or the ``wanted`` ones."""
        jobs = tiles_with_rows(tree, cloud, _STRIP)
        table_of = self._tabulate(cloud, tree, n_threads)

        def on_tile(job: tuple[Tile, Integers]) -> list[Result]:
            tile, rows = job
            chosen = np.arange(len(rows)) if wanted is None else np.flatnonzero(wanted[rows])
            if len(chosen) == 0:
                return []
            table = table_of(tile, rows)
            strips = np.array_split(chosen, -(-len(chosen) // _STRIP))
            return [work(rows[strip], table(strip)) for strip in strips]

        for results in each(on_tile, jobs, n_threads):
            yield from results

    def at(
        self,
        rows: Integers,
        cloud: Floats,
        tree: Tree,
        n_threads: int,
        extend: Callable[[Integers, Floats], Floats] = lambda rows, table: table,
    ) -> Floats:
        """Give the table of some rows, in their order. ``extend`` may add columns to it."""
        wanted = np.bincount(rows, minlength=len(cloud)) > 0
        parts = self.map(lambda r, t: (r, extend(r, t)), cloud, tree, n_threads, wanted)
        found, table = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(found)
        return np.asarray(table[order[np.searchsorted(found, rows, sorter=order)]])

    def _tabulate(
        self, cloud: Floats, tree: Tree, n_threads: int
    ) -> Callable[[Tile, Integers], Callable[[Integers], Floats]]:
        """Give a function from a tile and its rows to one from places in those rows to a table."""
        if self._chain is None:
            whole = describe(self._features, [centred(cloud)], self._n_columns, keep_rows=True)[0]
            return lambda tile, rows: lambda places: whole[rows[places], 3:].astype(np.float64)
        fill, n_new = self._chain.prepare(tree, n_threads, np.float32), self._chain.n_new_columns

        def table_of(tile: Tile, rows: Integers) -> Callable[[Integers], Floats]:
            new, positions = (
                np.empty((len(tile), n_new), np.float32),
                np.arange(len(tile), dtype=np.int32),
            )
            fill(tile, new, positions, 0)
            copied = positions.repeat(tree.weight[tile.start : tile.stop].astype(np.int64))
            return lambda places: np.hstack(
                [cloud[rows[places], 3:], new[copied[places]]], dtype=np.float64
            )

        return table_of


def centred(cloud: Floats) -> Floats:
    """Copy a cloud about its median, so that no transformer learns where it stood."""
    return mark_if_tiny(np.hstack([localise(cloud).points, cloud[:, 3:]]))
