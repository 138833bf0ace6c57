"""Heads that give a class to each cloud."""

from typing import Any

import numpy as np
from scipy.special import softmax

from .._labels import AnyLabelClassifier, as_labels, encode
from .._typing import Batch, BatchLike, Floats
from ._head import Head


class Classifier(AnyLabelClassifier, Head):
    """A head with one label for each cloud."""

    _per_point = False

    def predict(self, X: BatchLike) -> Any:
        """Give each cloud's class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: BatchLike) -> Floats:
        """Give (n_clouds, n_classes) probabilities, in the order of ``classes_``."""
        return np.asarray(softmax(self._mean_output(X, "forward"), axis=1))

    def shape_vectors(self, X: BatchLike) -> Floats:
        """Give the network's last hidden layer for each cloud, averaged over the votes."""
        return self._mean_output(X, "shape_vectors")

    def _mean_output(self, X: BatchLike, method: str) -> Floats:
        voter = self._voter(X)
        sheets = (
            next(voter.sheets(piece, vote))
            for (piece,) in voter.pieces
            for vote in range(voter.n_votes)
        )
        return np.array(
            [
                np.mean([output.double().mean(dim=0).numpy() for _, output in votes], axis=0)
                for votes in voter.by_cloud(sheets, method)
            ]
        )

    def _learn_targets(self, clouds: Batch, y: Any) -> Any:
        self.classes_, codes = encode(as_labels(y, len(clouds)))
        return codes
