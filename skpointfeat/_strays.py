"""Removing isolated points."""

from collections.abc import Sequence

import numpy as np

from ._base import CloudStep, PointTransformer
from ._kernels.copies import rows_in_order
from ._kernels.local import TIE, centre
from ._kernels.neighbours import neighbour_distances
from ._kernels.selection import spread_evenly
from ._kernels.tree import build_tree
from ._parameters import is_positive, neighbour_ranks, require
from ._typing import Floats

_USUAL_SHARE = 0.9
_DENSE_POINTS = 1024


class StrayPointFilter(PointTransformer):
    """Overwrite isolated points with copies of the others.

    One stray point changes a cloud's size, its pose and every maximum. A point is a stray
    when a neighbour of some rank is much farther from it than is usual in its cloud. Rows
    are overwritten rather than dropped so that arrays keep their shape, and the copies are
    spread evenly over the cloud.

    Parameters
    ----------
    n_neighbors : int or sequence of int, default=(2, 16)
        The ranks tested. A small one finds lone points near the surface, and a large one
        finds clumps of up to that many.
    threshold : float, default=2.5
        How many times the usual distance makes a stray; at least 1. The usual distance is
        the 90th percentile, so each rank removes at most about a tenth of the points.
        Strays stand out less in a sparse cloud, so below 1,024 points the excess over 1
        shrinks with the square root of the count.
    n_jobs : int or None, default=None
        Threads, over clouds and within a large one. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    n_features_in_ : int
        Columns in each input cloud.

    Examples
    --------
    >>> import numpy as np
    >>> from skpointfeat import StrayPointFilter
    >>> cloud = np.vstack([np.random.default_rng(0).random((200, 3)), [50, 0, 0]])
    >>> bool(StrayPointFilter().fit_transform([cloud])[0].max() < 1)
    True
    """

    def __init__(
        self,
        *,
        n_neighbors: int | Sequence[int] = (2, 16),
        threshold: float = 2.5,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.threshold = threshold
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        neighbour_ranks(self.n_neighbors)
        valid = is_positive(self.threshold) and self.threshold >= 1
        require(valid, "threshold", self.threshold, "a number of at least 1")

    def _cloud_step(self) -> CloudStep:
        ranks = sorted(neighbour_ranks(self.n_neighbors))

        def clean(cloud: Floats, out: Floats, n_threads: int) -> None:
            tree = build_tree(cloud, n_threads)
            distances = neighbour_distances(tree, ranks, n_threads)
            usual = int(_USUAL_SHARE * (len(cloud) - 1))
            factor = 1 + (self.threshold - 1) * min(len(cloud) / _DENSE_POINTS, 1) ** 0.5
            limits = np.partition(distances, usual, axis=0)[usual] * factor * (1 + TIE)
            stray = (distances > limits).any(axis=1)
            out[:] = cloud
            if stray.any() and not stray.all():
                rows = rows_in_order(tree, cloud)
                kept, strays = rows[~stray[rows]], rows[stray[rows]]
                # Ranking by distance from the centroid picks the same copies in any pose.
                lengths = np.linalg.norm(centre(cloud[kept]).points, axis=1)
                ranked = kept[np.argsort(lengths, kind="stable")]
                strays = strays[np.argsort(distances[strays, -1], kind="stable")]
                out[strays] = cloud[ranked[spread_evenly(len(strays), len(kept))]]

        return clean
