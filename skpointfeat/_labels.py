"""Class labels of any hashable type."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_random_state, column_or_1d

from ._placement import in_main_memory
from ._typing import Integers

# Rows of each class, as long as that leaves half of a sample to chance.
_ASSURED_ROWS = 16


def mixes_text(labels: Iterable[Any]) -> bool:
    """Tell whether text stands among other labels, all of which NumPy would turn into text."""
    return len({isinstance(label, str) for label in labels}) > 1


def as_labels(y: Any, n_samples: int) -> Any:
    """Give one label for each sample as a 1-D array, leaving each label's type as it is."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    # NumPy would turn mixed labels into text, and tuples into rows.
    if isinstance(y, list | tuple) and (
        any(isinstance(label, tuple) for label in y) or mixes_text(y)
    ):
        y = np.fromiter(y, object, len(y))
    try:
        labels = column_or_1d(np.asarray(in_main_memory(y)), warn=True)
    except ValueError as error:
        raise ValueError(f"y must hold one label for each sample: {error}") from error
    if len(labels) != n_samples:
        raise ValueError(f"y has {len(labels)} labels for {n_samples} samples. Pass one for each.")
    return labels


def names_no_class(label: Any) -> bool:
    """Tell whether a label is missing or infinite."""
    # NaN differs from itself, and pandas.NA cannot say.
    return bool(label is None or str(label == label) != "True" or label == np.inf)


def sorted_if_possible(classes: list[Any]) -> list[Any]:
    """Sort classes, unless their types do not compare."""
    try:
        return sorted(classes)
    except TypeError:
        return classes


def encode(labels: Any) -> tuple[Any, Integers]:
    """Give the classes, sorted if they can be, and each label's place among them."""
    values = labels.tolist()
    try:
        classes = list(dict.fromkeys(values))
    except TypeError as error:
        raise ValueError(
            f"y must hold one label for each cloud, not a sequence ({error})."
        ) from error
    for label in classes:
        if names_no_class(label):
            index = next(i for i, value in enumerate(values) if value is label)
            raise ValueError(f"Label {index} is {label}, which names no class. Drop that sample.")
    if len(classes) < 2:
        raise ValueError(f"y has one class, {classes[0]!r}. At least two are needed.")
    if labels.dtype.kind == "f" and (labels % 1).any() and 2 * len(classes) > len(labels):
        raise ValueError("Unknown label type: y looks continuous. Pass class labels.")
    place = {label: index for index, label in enumerate(sorted_if_possible(classes))}
    codes = np.array([place[label] for label in values])
    return labels[np.unique(codes, return_index=True)[1]], codes


def sampling_order(codes: Integers, size: int, random_state: Any) -> Integers:
    """Shuffle the rows so that a sample of the first ``size`` does not miss rare classes."""
    order = check_random_state(random_state).permutation(len(codes))
    if len(codes) <= size:
        return np.asarray(order)
    classes, shuffled, later = np.unique(codes), codes[order], np.ones(len(codes), bool)
    assured = min(_ASSURED_ROWS, size // (2 * len(classes)))
    for code in classes:
        later[np.flatnonzero(shuffled == code)[:assured]] = False
    return np.asarray(order[np.argsort(later, kind="stable")])


def is_plain(labels: Any) -> bool:
    """Tell whether any scikit-learn classifier would take these labels as they are."""
    return labels.dtype.kind in "biu" or all(isinstance(label, str) for label in labels)


class AnyLabelClassifier(ClassifierMixin):
    """A classifier whose ``score`` takes every label type that its ``fit`` does."""

    predict: Any
    classes_: Any

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of samples that are predicted correctly."""
        predicted = self.predict(X)
        labels = as_labels(y, len(predicted))
        if isinstance(labels[0], str) not in {isinstance(c, str) for c in self.classes_}:
            raise ValueError(
                f"y holds {labels[0]!r}, but a class is {self.classes_[0]!r}. Use one type."
            )
        return float(np.average(predicted == labels, weights=sample_weight))
