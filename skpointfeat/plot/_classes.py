"""A colour for each class, and the legend."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from .._point_labels import IGNORED
from .._typing import Floats, Integers
from ._canvas import FAINT, as_text

_LONGEST_LEGEND = 20
# Grey is kept for points with no label.
_DISTINCT = np.delete(colormaps["tab20"](np.r_[0:20:2, 1:20:2]), [7, 17], axis=0)


def class_colours(n_classes: int) -> Floats:
    """Give an RGBA row for each class."""
    if n_classes <= len(_DISTINCT):
        return _DISTINCT[:n_classes]
    # Steps of the golden ratio keep classes with close numbers apart.
    return np.asarray(colormaps["turbo"](np.arange(n_classes) * 0.618034 % 1))


class Palette:
    """The colours of the classes of some points, by their codes."""

    def __init__(self, classes: Any) -> None:
        # IGNORED is -1, and so takes the last of each.
        self._names = [*map(as_text, classes), "no label"]
        self._colours = np.vstack([class_colours(len(classes)), to_rgba(FAINT)])

    def __call__(self, codes: Integers) -> Floats:
        return self._colours[codes]

    def add_legend(self, ax: Any, *codes: Integers) -> None:
        """List the classes beside the axes, unless they are too many to read."""
        unlabelled = any((own == IGNORED).any() for own in codes)
        names = self._names if unlabelled else self._names[:-1]
        if len(names) <= _LONGEST_LEGEND:
            dots = [Line2D([], [], marker="o", linestyle="", color=c) for c in self._colours]
            place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
            ax.legend(dots[: len(names)], names, frameon=False, handletextpad=0, **place)
