"""Pooled rows put together from blocks of columns, each of which is computed only once.

Pooling treats every column alone, and a descriptor reads only x, y and z. So each descriptor at
the end of ``features`` has a block that does not depend on the others. The columns that reach
the first of them make one more.
"""

from collections.abc import Callable
from copy import copy
from itertools import accumulate, pairwise, product
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ._backends import has_gpu_step, steps_in
from ._descriptor import Descriptor
from ._errors import CloudError
from ._fitting import is_built_in
from ._keys import cloud_key, state_of, work_key
from ._mapping import CHUNK_POINTS, chunks_of, sizes_of, take
from ._store import Store
from ._typing import Batch, Floats

#: ``pooler(features, their output's width)`` gives a function from clouds to their rows.
Pooler = Callable[[Any, int], Callable[[Batch], Floats]]


def obstacle_to_reuse(features: Any, backend: str) -> str | None:
    """Say why the rows pooled from ``features`` are not to be cached, if they are not."""
    steps = steps_in(features)
    if not steps:
        return "there are no features, and pooling alone is as fast as looking up"
    # Nothing short of running another step shows what its output depends on.
    if others := [type(step).__name__ for step in steps if not is_built_in(step)]:
        return f"features holds a {others[0]}, which is not one of skpointfeat's steps for clouds"
    return None if backend == "cpu" and not has_gpu_step(features) else "the GPU is in use"


def is_as_fitted(features: Any, n_columns_in: int, n_columns_out: int) -> bool:
    """Tell whether the steps are still valid and fit together, after any ``set_params``."""
    for step in steps_in(features):
        try:
            step._check_fitted()
        except ValueError:
            return False
        if step.n_features_in_ != n_columns_in:
            return False
        n_columns_in += step._n_new_columns()
    return n_columns_in == n_columns_out


class CachedPooling:
    """Pools fitted, built-in ``features``. ``settings`` is all else that ``pooler`` depends on."""

    def __init__(
        self, pooler: Pooler, features: Any, settings: Any, dtype: Any, store: Store
    ) -> None:
        self._pooler, self._features, self._dtype, self._store = pooler, features, dtype, store
        self._leading = steps_in(features)
        width = self._leading[-1].n_features_in_ + self._leading[-1]._n_new_columns()
        self._descriptors: list[Descriptor] = []
        while self._leading and isinstance(self._leading[-1], Descriptor):
            self._descriptors.insert(0, self._leading.pop())
        widths = [descriptor._n_new_columns() for descriptor in self._descriptors]
        self._widths = [width - sum(widths), *widths]
        shared = work_key(settings, dtype.str, [state_of(step) for step in self._leading])
        self._keys = [shared, *(work_key(shared, state_of(own)) for own in self._descriptors)]

    def __call__(self, clouds: Batch) -> Floats:
        """Give the clouds' rows, computing and storing the blocks that are missing."""
        # With the work first, the keys that are written together lie together in the index.
        keys = [[work + cloud for work in self._keys] for cloud in map(cloud_key, clouds)]
        found = self._store.get(key for own in keys for key in own)
        missing = np.array([[key not in found for key in own] for own in keys])
        incomplete = np.flatnonzero(missing.any(axis=1))
        # Many clouds are looked up at once, but only a few have their features held.
        for chunk in chunks_of(sizes_of(clouds)[incomplete], CHUNK_POINTS) if missing.any() else ():
            lacking = incomplete[chunk].tolist()
            try:
                blocks = self._compute(take(clouds, lacking), missing[lacking].any(axis=0))
            except CloudError:
                # The message counts clouds and columns, so it must come from all of them.
                return self._pooler(self._features, sum(self._widths))(clouds)
            for (place, index), block in product(enumerate(lacking), blocks):
                if missing[index, block]:
                    key = keys[index][block]
                    found[key] = blocks[block][place].astype(self._dtype).tobytes()
                    self._store.put(key, found[key])
        return self._rows([[found[key] for key in own] for own in keys])

    def _rows(self, blocks: list[list[bytes]]) -> Floats:
        height = len(blocks[0][0]) // (self._widths[0] * self._dtype.itemsize)
        table = np.empty((len(blocks), height, sum(self._widths)), self._dtype)
        for row, own in zip(table, blocks, strict=True):
            parts = [np.frombuffer(block, self._dtype).reshape(height, -1) for block in own]
            np.concatenate(parts, axis=1, out=row)
        return table.reshape(len(blocks), -1)

    def _compute(self, clouds: Batch, wanted: Any) -> dict[int, Floats]:
        """Give the first block and the ``wanted`` ones, as (clouds, statistics, columns)."""
        blocks = [0, *(np.flatnonzero(wanted[1:]) + 1).tolist()]
        if len(blocks) == 1 and not self._leading:  # A pipeline needs a step.
            blocks.append(1)
        edges = [0, *accumulate(self._widths[block] for block in blocks)]
        steps = list(self._leading)
        for block, width in zip(blocks[1:], edges[1:], strict=False):
            steps.append(copy(self._descriptors[block - 1]))
            steps[-1].n_features_in_ = width
        features = Pipeline([(str(place), step) for place, step in enumerate(steps)])
        table = self._pooler(features, edges[-1])(clouds).reshape(len(clouds), -1, edges[-1])
        return {n: table[..., a:b] for n, (a, b) in zip(blocks, pairwise(edges), strict=True)}
