"""Fitting on a bounded sample of a batch."""

from contextlib import AbstractContextManager
from functools import partial
from operator import length_hint
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from ._backends import steps_in, with_backends
from ._base import PointTransformer
from ._cluster import kept_local
from ._errors import numbered
from ._kernels.cuda.arrays import on_gpu
from ._lazy import LazyClouds
from ._mapping import take
from ._streaming import describe
from ._typing import Batch, BatchLike
from ._validation import channels_of, check_batch, mark_if_tiny, unless_lazy

_FITTING_POINTS = 2**16


def fitting_sample(clouds: Batch | LazyClouds) -> dict[int, Any]:
    """Give a seeded sample of whole clouds by index, small enough to transform at once."""
    sample: dict[int, Any] = {}
    held = 0
    for index in np.random.default_rng(0).permutation(len(clouds)).tolist():
        held += length_hint(cloud := clouds[index], _FITTING_POINTS)
        if held <= _FITTING_POINTS or not sample:
            sample[index] = cloud
        if held >= _FITTING_POINTS:
            break
    return dict(sorted(sample.items()))


class FittingBatch:
    """A checked batch, and a seeded sample of its clouds. Of a lazy batch, no more is read."""

    def __init__(self, X: BatchLike, gpu: bool = False) -> None:
        self.clouds = unless_lazy(partial(check_batch, gpu=gpu), X)
        sample = fitting_sample(self.clouds)
        self.indices = list(sample)
        self.sample: Any
        if isinstance(X, LazyClouds):
            self.channels = channels_of(list(sample.values()))
            with self.numbered():
                self.sample = check_batch(list(sample.values()), gpu=gpu)
        else:
            self.channels, self.sample = channels_of(X), take(self.clouds, self.indices)
        if on_gpu(self.sample):  # CuPy's indexing drops the mark.
            self.sample = mark_if_tiny(self.sample)
        self.n_columns: int = self.sample[0].shape[1]

    def numbered(self) -> AbstractContextManager[None]:
        """Name the sample's clouds by their place in the batch."""
        return numbered(self.indices, self.clouds)


def is_built_in(step: Any) -> bool:
    """Tell whether a step is one of our transformers of clouds. A subclass could do anything."""
    return isinstance(step, PointTransformer) and type(step).__module__ == __package__


def fit_features(features: Any, batch: FittingBatch, y: Any) -> tuple[Any, int]:
    """Fit a clone of ``features`` on the batch's sample; give it and its output's width."""
    if features is None:
        return None, batch.n_columns
    if y is not None and len(y) != len(batch.clouds):
        raise ValueError(f"y has {len(y)} entries for {len(batch.clouds)} clouds.")
    sample, labels = batch.sample, None if y is None else _safe_indexing(y, batch.indices)
    if built_in := all(map(is_built_in, steps_in(features))):
        # They learn only the width, and a pipeline would transform the whole sample to fit them.
        sample, labels = [sample[0][:1]], None
    with batch.numbered(), kept_local():
        fitted = clone(features).fit(sample, labels)
        if built_in:
            width = batch.n_columns + sum(step._n_new_columns() for step in steps_in(fitted))
        else:
            with numbered([smallest := int(np.argmin([len(cloud) for cloud in sample]))]):
                width = describe(fitted, take(sample, [smallest]), None)[0].shape[1]
    return with_backends(fitted, None), width
