"""The counts behind intersection over union."""

import numpy as np

from ._point_labels import IGNORED
from ._typing import Integers


def overlap(true: Integers, predicted: Integers, n_classes: int) -> Integers:
    """Count each class's points in the intersection, and in the union."""
    true, predicted = true[true != IGNORED], predicted[true != IGNORED]
    both, in_true, in_predicted = (
        np.bincount(codes, minlength=n_classes)
        for codes in (true[true == predicted], true, predicted[predicted != IGNORED])
    )
    return np.array([both, in_true + in_predicted - both])


def mean_iou(counts: Integers) -> float:
    """Average over the classes that occur in some overlap counts."""
    both, either = counts[:, counts[1] > 0]
    return float((both / either).mean())
