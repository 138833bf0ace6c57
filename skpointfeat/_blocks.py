"""Cutting one labelled scan into blocks, for cross-validation."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from ._parameters import check_flag, check_integer, check_up_axis, require
from ._point_labels import IGNORED, as_point_labels, check_ignore_label, encode_points
from ._poses import UPRIGHT
from ._typing import Floats, Integers, Mask
from ._validation import batch_of_one, check_batch, some_rows


def spatial_blocks(
    scan: Any,
    labels: Any,
    n_blocks: int = 10,
    *,
    gap: float = 0.0,
    ignore_label: Any = -1,
    up_axis: str = "z",
    return_rows: bool = False,
) -> tuple[Any, ...]:
    """Cut a labelled scan into upright blocks, which cross-validation takes as its samples.

    A random split of the points would score a segmenter on objects that it was trained on.
    Blocks are compact and hold about equally many labelled points. Neighbours follow each
    other, so unshuffled folds are compact too.

    Parameters
    ----------
    scan : array of shape (n_points, 3 + c)
    labels : array of shape (n_points,)
    n_blocks : int, default=10
        Features are computed within each block, so keep blocks wider than the objects.
    gap : float, default=0
        Drop a strip of this width, in the data's units, along each cut. An object narrower
        than that cannot be in two blocks.
    ignore_label : label or None, default=-1
        Marks unlabelled points. They stay in their blocks.
    up_axis : {"x", "y", "z"}, default="z"
        The vertical axis.
    return_rows : bool, default=False
        Also give each block's rows of the scan.

    Returns
    -------
    clouds : list of arrays of shape (n_block_points, 3 + c)
    labels : list of arrays of shape (n_block_points,)
    rows : list of arrays of shape (n_block_points,), if ``return_rows``

    Examples
    --------
    >>> import numpy as np
    >>> from skpointfeat import spatial_blocks
    >>> scan = np.random.default_rng(0).random((1000, 3)) * [80, 10, 5]
    >>> clouds, labels = spatial_blocks(scan, scan[:, 2] > 1, n_blocks=4)
    >>> [(len(cloud), round(cloud[:, 0].max(), -1)) for cloud in clouds][:2]
    [(250, np.float64(20.0)), (250, np.float64(40.0))]
    """
    check_integer("n_blocks", n_blocks, 2)
    require(isinstance(gap, Real) and 0 <= gap < np.inf, "gap", gap, "a width of at least 0")
    check_ignore_label(ignore_label)
    check_up_axis(up_axis)
    check_flag("return_rows", return_rows)
    (cloud,) = check_batch(batch_of_one(scan))
    require(np.ndim(labels) > 0, "labels", labels, "an array with a label for each point")
    (labels,) = as_point_labels([labels], [cloud], "labels")
    labelled = encode_points([labels], ignore_label)[1][0] != IGNORED
    level = cloud[:, np.abs(UPRIGHT[up_axis][:2]).argmax(axis=1)].astype(np.float64)
    rows = list(_cut(level, labelled, np.arange(len(cloud)), n_blocks, gap))
    blocks = [some_rows(scan, cloud, own) for own in rows], [labels[own] for own in rows]
    return (*blocks, rows) if return_rows else blocks


def _cut(
    level: Floats, labelled: Mask, rows: Integers, n_blocks: int, gap: float
) -> Iterator[Integers]:
    """Halve along x or y, whichever the labelled points spread more along."""
    marked = level[rows[labelled[rows]]]
    if len(marked) < n_blocks:
        raise ValueError(
            "The labelled points are too few, or too close together, for so many blocks. "
            "Lower n_blocks or gap."
        )
    if n_blocks == 1:
        yield rows
        return
    axis, n_first = marked.std(axis=0).argmax(), n_blocks // 2
    rank = len(marked) * n_first // n_blocks
    edge = np.partition(marked[:, axis], rank)[rank]
    # Points at the edge, such as a wall's, stay together on the side that leaves the other some.
    edge = edge if edge > marked[:, axis].min() else np.nextafter(edge, np.inf)
    along = level[rows, axis]
    yield from _cut(level, labelled, rows[along < edge - gap / 2], n_first, gap)
    yield from _cut(level, labelled, rows[along >= edge + gap / 2], n_blocks - n_first, gap)
