"""Clouds before and after the aligner."""

from typing import Any

import numpy as np
from sklearn.base import clone

from .._aligner import CanonicalPoseAligner
from .._parameters import check_integer, require
from .._typing import BatchLike, Floats
from .._validation import check_shapes, unless_lazy
from ._canvas import MAX_POINTS, axes_for, draw_lines, draw_points, shown_rows, upright
from ._inputs import coordinates_of

_AXIS_COLOURS = {"x": "tab:red", "y": "tab:green", "z": "tab:blue"}


def plot_alignment(
    aligner: CanonicalPoseAligner,
    X: BatchLike,
    *,
    max_clouds: int = 5,
    max_points: int = MAX_POINTS // 4,
    axes: Any = None,
) -> Any:
    """Draw the first clouds of a batch as given and, below, as aligned.

    A point has the same colour in both rows. Red, green and blue lines are the directions that
    become x, y and z.

    Parameters
    ----------
    aligner : CanonicalPoseAligner
        Fitted or not. Its ``up_axis`` is drawn upright.
    X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)
    max_clouds : int, default=5
    max_points : int, default=5000
        Larger clouds are thinned for display, after their poses are found.
    axes : array of matplotlib axes, of shape (2, n_drawn), optional

    Returns
    -------
    axes : ndarray of shape (2, n_drawn)

    Examples
    --------
    >>> from skpointfeat import CanonicalPoseAligner
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.plot import plot_alignment
    >>> clouds, _ = make_shapes(3, classes=["chair"], rotation="any")
    >>> plot_alignment(CanonicalPoseAligner(), clouds).shape
    (2, 3)
    """
    require(isinstance(aligner, CanonicalPoseAligner), "aligner", aligner, "a CanonicalPoseAligner")
    check_integer("max_clouds", max_clouds, 1)
    clouds = unless_lazy(check_shapes, X)
    given = [coordinates_of(clouds, index) for index in range(min(len(clouds), max_clouds))]
    plain = clone(aligner).set_params(backend="cpu", normals=None, verbose=False)
    poses, up_axis = plain.fit(given[:1]).poses(given), aligner.up_axis or "z"
    shown = [xyz[shown_rows(len(xyz), max_points)] for xyz in given]
    axes = axes_for(axes, [True] * (2 * len(given)), len(given), (2.1, 2.3)).reshape(2, -1)
    for index, (before, pose) in enumerate(zip(shown, poses, strict=True)):
        after = before @ pose[:3, :3].T + pose[:3, 3]
        heights, reach = after[:, 2], 0.7 * np.linalg.norm(after, axis=1).max()
        frame = np.vstack([np.zeros(3), reach * np.eye(3)])
        undone = np.linalg.solve(pose[:3, :3], (frame - pose[:3, 3]).T).T
        _draw(axes[0, index], upright(before, up_axis), heights, upright(undone, up_axis))
        _draw(axes[1, index], after, heights, frame)
        axes[0, index].set_title(f"{index}: as given", size=10)
        axes[1, index].set_title("aligned", size=10)
    return axes


def _draw(ax: Any, points: Floats, heights: Floats, frame: Floats) -> None:
    """``frame`` holds the centroid, and then the end of each axis."""
    draw_points(ax, points, heights, frame)
    for end, (name, colour) in zip(frame[1:], _AXIS_COLOURS.items(), strict=True):
        draw_lines(ax, frame[:1], end, color=colour, label=name)
