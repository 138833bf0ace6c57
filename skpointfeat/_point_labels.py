"""One label for each point of each cloud."""

from typing import Any

import numpy as np

from ._errors import CloudError
from ._labels import mixes_text, names_no_class, sorted_if_possible
from ._lazy import LazyClouds
from ._parameters import require
from ._placement import in_main_memory
from ._typing import Integers

#: The code of a point that is neither trained on nor scored.
IGNORED = -1
# Fractions can name classes, but not many of them.
_FEW = 32


def check_ignore_label(value: Any) -> None:
    """Require None, or something that could be a label."""
    valid = value is None or (np.isscalar(value) and not names_no_class(value))
    require(valid, "ignore_label", value, "None, a number or a string")


def marks_of(ignore_label: Any) -> set[Any]:
    """Give the labels that mean "ignore". In an array of text, the mark is text too."""
    return set() if ignore_label is None else {ignore_label, str(ignore_label)}


def _as_array(labels: Any) -> Any:
    labels = in_main_memory(labels)
    mixed = isinstance(labels, list | tuple) and mixes_text(labels)
    return labels if np.ma.is_masked(labels) else np.asarray(labels, object if mixed else None)


def as_point_labels(y: Any, clouds: Any = None, name: str = "y") -> list[Any]:
    """Give a 1-D array of labels for each cloud, checked against any ``clouds`` in memory."""
    if not hasattr(y, "__len__") or isinstance(y, str | dict) or len(y) == 0:
        raise ValueError(f"{name} must hold an array of point labels for each cloud, got {y!r}.")
    labels = [_as_array(item) for item in (y.to_numpy() if hasattr(y, "columns") else y)]
    if labels[0].ndim == 0:
        raise ValueError(
            f"{name} holds single labels, but needs an array of point labels for each cloud. "
            "For one cloud, wrap its labels in a list: [labels]."
        )
    if clouds is not None and len(labels) != (n_clouds := len(clouds)):
        raise ValueError(f"{name} has labels for {len(labels)} clouds, but there are {n_clouds}.")
    for index, own in enumerate(labels):
        if np.ma.is_masked(own):
            raise CloudError(f"has masked labels in {name}. Fill them with ignore_label.", index)
        if own.shape[1:] == (1,):
            own = labels[index] = own[:, 0]
        if own.ndim != 1:
            raise CloudError(f"has labels of shape {own.shape} in {name}. Pass one a point.", index)
        if not isinstance(clouds, LazyClouds | None) and len(own) != len(clouds[index]):
            raise CloudError(
                f"has {len(clouds[index])} points, but {len(own)} labels in {name}. If a step "
                "before this one drops or resamples points, take it out: labels cannot follow it.",
                index,
            )
    return labels


def _distinct(labels: Any) -> tuple[list[Any], Integers]:
    """Give the distinct labels of one cloud, and each point's place among them."""
    if labels.dtype != object:
        values, places = np.unique(labels, return_inverse=True)
        return values.tolist(), places
    place: dict[Any, int] = {}
    places = np.array([place.setdefault(label, len(place)) for label in labels], np.intp)
    return list(place), places


def encode_points(labels: list[Any], ignore_label: Any) -> tuple[Any, list[Integers]]:
    """Give the classes, and each point's place among them or ``IGNORED``."""
    ignored = marks_of(ignore_label)
    tables, found = [], {}
    for index, own in enumerate(labels):
        values, places = _distinct(own)
        if own.dtype.kind == "f" and len(values) > _FEW and any(value % 1 > 0 for value in values):
            raise CloudError("has point labels that look continuous. Pass class labels.", index)
        for value in values:
            if names_no_class(value):
                raise CloudError(
                    f"has the point label {value}, which names no class. Replace it with "
                    "ignore_label, which is -1 by default.",
                    index,
                )
        tables.append((values, places.astype(np.min_scalar_type(len(values)))))
        found.update(dict.fromkeys(value for value in values if value not in ignored))
    classes = sorted_if_possible(list(found))
    code = {label: index for index, label in enumerate(classes)}
    dtype = np.min_scalar_type(-len(classes) - 1)
    codes = [
        np.array([code.get(value, IGNORED) for value in values], dtype)[places]
        for values, places in tables
    ]
    alike = len({own.dtype.kind in "US" for own in labels}) == 1
    kind = np.result_type(*{own.dtype for own in labels}) if alike else object
    return np.fromiter(classes, kind, len(classes)), codes


def encode_targets(labels: list[Any], ignore_label: Any) -> tuple[Any, list[Integers]]:
    """Encode the labels that a segmenter is fitted on."""
    classes, codes = encode_points(labels, ignore_label)
    if len(classes) < 2:
        raise ValueError(f"y has the classes {classes}. At least two are needed.")
    return classes, codes


def encode_pair(y_true: Any, y_pred: Any, ignore_label: Any) -> tuple[list[Any], Any, Any]:
    """Give the classes of true and predicted labels together, and the codes of each."""
    check_ignore_label(ignore_label)
    true = as_point_labels(y_true, name="y_true")
    predicted = as_point_labels(y_pred, true, "y_pred")
    classes, codes = encode_points(true + predicted, ignore_label)
    if not any((own != IGNORED).any() for own in codes[: len(true)]):
        raise ValueError("y_true has no labelled points to score.")
    kinds = [{_is_text(own) for own in labels if len(own)} for labels in (true, predicted)]
    if kinds[0].isdisjoint(kinds[1]) and None not in kinds[0] | kinds[1]:
        raise ValueError("Of y_true and y_pred, one holds text and one numbers. Use one type.")
    return classes.tolist(), codes[: len(true)], codes[len(true) :]


def _is_text(labels: Any) -> bool | None:
    """Tell text from numbers, or give None for a mixture."""
    if labels.dtype != object:
        return labels.dtype.kind in "US"
    kinds = {isinstance(label, str) for label in set(labels)}
    return kinds.pop() if len(kinds) == 1 else None
