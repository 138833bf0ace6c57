"""Heads that give a class to each point."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._allocation import check_fits_in_memory
from .._categories import categories_in, parts_seen
from .._errors import CloudError
from .._parameters import check_positive, is_integer, require
from .._point_labels import IGNORED, as_point_labels, check_ignore_label, encode_targets
from .._typing import Batch, BatchLike, Floats, Integers
from .._validation import as_floats
from ..metrics import instance_miou_scorer, scene_miou_scorer
from ._head import Head
from ._inputs import Inputs
from ._pieces import Piece, cut
from ._voting import Sheet

_FEWEST_IN_BLOCK, _FEWEST_PIECES = 4, 8

SEGMENTER_PARAMETERS = """category_column : int, optional
        The column that holds each cloud's category, as one number in all its rows. A cloud
        then gets only the parts that its category had in ``fit``.
    block_size : float, optional
        For scenes: the side, in the data's units, of the upright columns that a scan is cut
        into. Real size is then kept, whatever ``scale`` says.
    ignore_label : label or None, default=-1
        Marks points that are neither trained on nor scored."""


@dataclass(kw_only=True, repr=False, eq=False)
class Segmenter(Head):
    """A head with one label for each point.

    It is no scikit-learn classifier: cross-validation would try to stratify its ragged ``y``.
    """

    category_column: int | None = None
    block_size: float | None = None
    ignore_label: Any = -1

    _per_point = True

    def predict(self, X: BatchLike) -> Batch:
        """Give every point's class, in order: a 2-D array for a 3-D array, else a list."""
        labels = [self.classes_[shares.argmax(axis=1)] for shares in self._shares(X)]
        return np.stack(labels) if getattr(X, "ndim", 1) == 3 else labels

    def predict_proba(self, X: BatchLike) -> Batch:
        """Give each cloud's (n_points, n_classes) probabilities, in the order of ``classes_``."""
        n_points = sum(map(len, self._check_fitted_for(X)))
        check_fits_in_memory(8 * n_points * len(self.classes_), "Pass fewer clouds at a time.")
        shares = [
            sums / sums.sum(axis=1, keepdims=True, dtype=np.float64) for sums in self._shares(X)
        ]
        return np.stack(shares) if getattr(X, "ndim", 1) == 3 else shares

    def score(self, X: BatchLike, y: Any) -> float:
        """Give the instance mIoU or, with ``block_size``, the scene mIoU."""
        check_is_fitted(self)
        scorer = scene_miou_scorer if self.settings_["block_size"] else instance_miou_scorer
        return scorer(self, X, y)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _shares(self, X: BatchLike) -> Iterator[Floats]:
        """Yield each cloud's probabilities, summed over the votes."""
        voter = self._voter(X)
        for index in np.flatnonzero(voter.categories < 0):
            category = float(voter.clouds[int(index)][0, self.category_column_])
            raise CloudError(
                f"has the category {category:g}, but fit saw labels only for "
                f"{list(self.parts_ or ())}.",
                int(index),
            )
        block_size, up_axis = self.settings_["block_size"], voter.inputs.up_axis

        def sheets() -> Iterator[Sheet]:
            for source, pieces in enumerate(voter.pieces):
                for vote in range(voter.n_votes):
                    if vote and block_size:
                        cloud = as_floats(voter.clouds[source])
                        pieces = cut(cloud, source, block_size, up_axis, vote)
                    for piece in pieces:
                        yield from voter.sheets(piece, vote)

        for cloud, own in zip(voter.clouds, voter.by_cloud(sheets(), "forward"), strict=True):
            sums = np.zeros((len(cloud), len(self.classes_)), np.float32)
            for sheet, scores in own:
                shares = scores.softmax(dim=2).flatten(0, 1).numpy()
                sums[sheet.rows] += shares[: len(sheet.rows)]
            yield sums

    def _check_parameters(self) -> None:
        super()._check_parameters()
        valid = self.category_column is None or is_integer(self.category_column)
        require(valid, "category_column", self.category_column, "None or a column number")
        if self.block_size is not None:
            check_positive("block_size", self.block_size)
        check_ignore_label(self.ignore_label)
        if any(isinstance(getattr(c, "scoring", None), str) for _, c in self._named_callbacks()):
            raise ValueError(
                "scikit-learn's named scorers do not take point labels. Monitor valid_acc or "
                "valid_miou, which are recorded without a scoring callback."
            )

    def _resolved(self) -> dict[str, Any]:
        return super()._resolved() | {"block_size": self.block_size}

    def _learn_targets(self, clouds: Batch, y: Any) -> Any:
        self.classes_, codes = encode_targets(as_point_labels(y, clouds), self.ignore_label)
        self.category_column_ = self.parts_ = None
        if self.category_column is not None:
            self.category_column_ = self._resolve_category_column()
            self.parts_ = {
                category: self.classes_[parts]
                for category, parts in parts_seen(
                    categories_in(clouds, self.category_column_), codes
                ).items()
            }
        return codes

    def _resolve_category_column(self) -> int:
        width, given = self.n_features_in_, self.category_column
        assert given is not None
        normals = range(self.normals, self.normals + 3) if self.normals else ()
        valid = -width <= given < width and given % width >= 3 and given % width not in normals
        accepted = f"one of the {width} columns that is neither a coordinate nor a normal"
        require(valid, "category_column", given, accepted)
        return int(given % width)

    def _categories_of(self, clouds: Batch) -> Integers:
        if self.parts_ is None or self.category_column_ is None:
            return super()._categories_of(clouds)
        place = {category: index for index, category in enumerate(self.parts_)}
        return np.array(
            [place.get(own, -1) for own in categories_in(clouds, self.category_column_)]
        )

    def _task_arguments(self) -> dict[str, Any]:
        if self.parts_ is None:
            return {}
        classes = self.classes_.tolist()
        parts = [[label in own.tolist() for label in classes] for own in self.parts_.values()]
        return {"parts": np.array(parts)}

    def _set_up_task(self, inputs: Inputs) -> None:
        inputs.category_column = self.category_column_
        if self.block_size is not None:
            inputs.from_floor, inputs.unit = True, 1.0

    def _n_declared_columns(self) -> int:
        return super()._n_declared_columns() + (self.category_column is not None)

    def _split(
        self, pieces: list[Piece], targets: Any, groups: Integers
    ) -> tuple[list[Piece], list[Piece]]:
        crumbs = sum(len(piece.rows) for piece in pieces if len(piece.rows) < _FEWEST_IN_BLOCK)
        valid = self.block_size is None or 2 * crumbs <= sum(map(len, targets))
        accepted = f"large enough, in the data's units, to hold {_FEWEST_IN_BLOCK} points"
        require(valid, "block_size", self.block_size, accepted)
        pieces = [piece for piece in pieces if (targets[piece.source][piece.rows] != IGNORED).any()]
        kept, withheld = super()._split(pieces, targets, groups)
        if self.block_size is not None:
            # Every point should be as likely to be seen, however crowded its block.
            n_points = self.settings_["n_points"]
            kept = [piece for piece in kept for _ in range(-(-len(piece.rows) // n_points))]
        # Batch norm needs several pieces, even if they are all views of one cloud.
        return kept * -(-_FEWEST_PIECES // len(kept)), withheld
