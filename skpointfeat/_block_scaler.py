"""Weighing blocks of columns by how well they predict the labels."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from ._base import StoredEstimator
from ._kernel_tuning import Tuned, squared_distances, tune_kernel
from ._labels import as_labels, encode, sampling_order
from ._parameters import check_integer, check_seed, is_integer, is_positive, require
from ._typing import Floats, Integers
from ._validation import ROW_TYPES

_START_GAMMA, _START_ALPHA = 0.35, 0.04
# An optional block must save this many errors, and lower the loss by this many standard errors.
_FEWER_ERRORS, _STANDARD_ERRORS = 2, 2.0
_ROWS_AT_ONCE, _LEAST_LIMIT = 256, 3


class BlockScaler(OneToOneFeatureMixin, TransformerMixin, StoredEstimator):
    """Centre rows, and scale each block of columns by how much it helps to tell classes apart.

    The weights are those under which :class:`KernelRidgeClassifier` has the least leave-one-out
    log loss. With few rows they stay near where they started. Columns keep their proportions
    within a block, and their mean variance becomes 1. A value that is farther from its column's
    mean than any in ``fit``, and than three deviations, is clipped so as not to swamp its row.

    Parameters
    ----------
    blocks : dict of str to int, or None, default=None
        The name and the width of each block, in order, such as a :class:`ShapeEmbedder`'s
        ``blocks_``. None is one block.
    weights : dict of str to float, or None, default=None
        The share of the variance with which a block starts, in any units; 1 where not given.
        A block with 0 is dropped.
    optional : sequence of str, default=()
        Blocks that are dropped unless they clearly help: by two fewer errors, and by twice
        the standard error of the loss.
    max_rows : int, default=1000
        The weights are learnt on a sample of this size, in which rare classes are assured
        of some rows. Time grows with its cube.
    max_columns : int or None, default=None
        Keep only so many columns: those that vary most once they are scaled.
    random_state : int, RandomState or None, default=0
        Seeds the sample.

    Attributes
    ----------
    weights_ : dict of str to float
        Each block's share of the variance, before ``max_columns`` applies.
    alpha_, gamma_ : float
        The parameters of :class:`KernelRidgeClassifier` that go with them.
    columns_ : ndarray of shape (n_kept,)
        The indices of the columns that are kept.
    mean_, limit_, factor_ : ndarray of shape (n_kept,)
        What each of them loses, is then clipped to, and is then multiplied by.
    n_features_in_ : int
        Columns in each row.

    Examples
    --------
    >>> import numpy as np
    >>> from skpointfeat import BlockScaler
    >>> rows = np.random.default_rng(0).normal(size=(200, 5))
    >>> scaler = BlockScaler(blocks={"signal": 2, "noise": 3}, optional=["noise"])
    >>> scaler.fit(rows, rows[:, 0] > rows[:, 1]).weights_
    {'signal': 1.0, 'noise': 0.0}
    """

    def __init__(
        self,
        *,
        blocks: Mapping[str, int] | None = None,
        weights: Mapping[str, float] | None = None,
        optional: Sequence[str] = (),
        max_rows: int = 1000,
        max_columns: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.blocks = blocks
        self.weights = weights
        self.optional = optional
        self.max_rows = max_rows
        self.max_columns = max_columns
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the weights from (n_samples, n_features) rows and their labels."""
        rows = validate_data(self, X, dtype=ROW_TYPES)
        widths = self._checked_blocks(rows.shape[1])
        codes = encode(as_labels(y, len(rows)))[1]
        means, edges = rows.mean(axis=0, dtype=np.float64), np.cumsum(list(widths.values()))[:-1]
        low, high = rows.min(axis=0), rows.max(axis=0)
        varies = high - low > 4 * np.finfo(rows.dtype).eps * abs(means)
        by_column = _variances(rows, means) * varies
        variances = np.add.reduceat(by_column, [0, *edges])
        start = np.array([(self.weights or {}).get(name, 1.0) for name in widths]) * (variances > 0)
        scales = np.where(start > 0, variances, np.inf).repeat(list(widths.values())) ** -0.5

        sample = sampling_order(codes, self.max_rows, self.random_state)[: self.max_rows]
        parts = np.split((rows[sample] - means) * scales, edges, axis=1)
        distances = np.array([squared_distances(part) for part in parts])
        optional = np.array([name in self.optional for name in widths])
        weights, self.alpha_, _, _ = _choose(distances, codes[sample], start, optional)
        self.gamma_ = float(weights.sum()) or _START_GAMMA
        self.weights_ = dict(zip(widths, (weights / self.gamma_).tolist(), strict=True))

        scales *= np.sqrt(weights).repeat(list(widths.values()))
        deviations, by_column = np.sqrt(by_column), by_column * scales**2
        ranked = np.argsort(-by_column, kind="stable")[: max(np.count_nonzero(by_column), 1)]
        kept = self.columns_ = np.sort(ranked[: self.max_columns])
        self.mean_ = means[kept]
        self.factor_ = scales[kept] / np.sqrt(by_column[kept].mean() or 1)
        seen = np.maximum(high - means, means - low)[kept]
        self.limit_ = np.maximum(seen, _LEAST_LIMIT * deviations[kept])
        return self

    def transform(self, X: Any) -> Floats:
        """Give the kept columns of (n_samples, n_features) rows, scaled."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=ROW_TYPES, reset=False).take(self.columns_, axis=1)
        rows -= self.mean_
        limit = self.limit_.astype(rows.dtype)
        rows.clip(-limit, limit, rows)
        rows *= self.factor_
        return np.asarray(rows)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Any:
        """Name the columns that are kept."""
        return super().get_feature_names_out(input_features)[self.columns_]

    def _checked_blocks(self, n_columns: int) -> dict[str, int]:
        check_integer("max_rows", self.max_rows, 2)
        if self.max_columns is not None:
            check_integer("max_columns", self.max_columns, 1)
        check_seed(self.random_state)
        blocks = {"all": n_columns} if self.blocks is None else self.blocks
        valid = isinstance(blocks, Mapping) and all(is_integer(n, 1) for n in blocks.values())
        accepted = f"None or a dict of widths that add up to the {n_columns} columns"
        require(valid and sum(blocks.values()) == n_columns, "blocks", self.blocks, accepted)
        weights = {} if self.weights is None else self.weights
        valid = isinstance(weights, Mapping) and all(
            name in blocks and (is_positive(weight) or weight == 0)
            for name, weight in weights.items()
        )
        accepted = f"None or a dict from some of {list(blocks)} to numbers of at least 0"
        require(valid, "weights", self.weights, accepted)
        valid = isinstance(self.optional, list | tuple) and set(self.optional) <= set(blocks)
        require(valid, "optional", self.optional, f"a list of some of {list(blocks)}")
        return dict(blocks)


def _variances(rows: Floats, means: Floats) -> Floats:
    """Give each column's variance, without a float64 copy of the rows."""
    parts = gen_batches(len(rows), _ROWS_AT_ONCE)
    return np.asarray(sum(np.square(rows[part] - means).sum(axis=0) for part in parts)) / len(rows)


def _choose(distances: Floats, codes: Integers, start: Floats, optional: Any) -> Tuned:
    """Tune the blocks that are required, and then try each optional one."""

    def tuned(used: Any) -> Tuned:
        weights = np.zeros(len(start))
        first = start[used] * _START_GAMMA / (start[used].sum() or 1)
        found = tune_kernel(distances[used], codes, first, _START_ALPHA)
        weights[used] = found.weights
        return found._replace(weights=weights)

    best = tuned((start > 0) & ~optional)
    for block in np.flatnonzero((start > 0) & optional):
        rival = tuned((best.weights > 0) | (np.arange(len(start)) == block))
        gains = best.losses - rival.losses
        sure = gains.sum() > _STANDARD_ERRORS * gains.std() * np.sqrt(len(gains))
        if sure and rival.n_errors <= best.n_errors - _FEWER_ERRORS:
            best = rival
    return best
