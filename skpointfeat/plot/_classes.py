"""A colour for each class, and the legend."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from .._parameters import is_integer, require
from .._point_labels import IGNORED
from .._typing import Floats, Integers
from ._canvas import FAINT, as_text, make_room_on_the_right

_LONGEST_LEGEND = 20
# Grey is kept for points with no label.
_DISTINCT = np.delete(colormaps["tab20"](np.r_[0:20:2, 1:20:2]), [7, 17], axis=0)


def class_colours(found: list[Any], every: Any = None) -> Floats:
    """Give each class an RGBA row: by its place in ``every``, its number, or else its order."""
    if every is not None:
        listed = list(every) if np.iterable(every) else []
        valid = all(label in listed for label in found)
        require(valid, "classes", every, f"a sequence that includes {found}")
        found = [listed.index(label) for label in found]
    numbers = np.array(found if all(is_integer(n, 0) for n in found) else range(len(found)), int)
    # Steps of the golden ratio keep classes with close numbers apart.
    colours = colormaps["turbo"](numbers * 0.618034 % 1)
    early = numbers < len(_DISTINCT)
    colours[early] = _DISTINCT[numbers[early]]
    return np.asarray(colours)


class Palette:
    """The colours of some points' classes, by their codes."""

    def __init__(self, found: list[Any], every: Any) -> None:
        # IGNORED is -1, and so takes the last of each.
        self._names = [*map(as_text, found), "no label"]
        self._colours = np.vstack([class_colours(found, every), to_rgba(FAINT)])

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
            make_room_on_the_right(ax)
