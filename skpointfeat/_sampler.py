"""A chosen number of points from each cloud."""

from typing import Any, Self, cast

import numpy as np

from ._base import CloudStep, PointTransformer
from ._kernels.farthest import farthest_positions
from ._kernels.selection import spread_evenly
from ._kernels.tree import build_tree, rows_in_order
from ._kernels.voxels import voxel_rows
from ._parameters import check_flag, check_integer, check_option, check_seed, draw_seeds
from ._typing import Batch, BatchLike, Floats, Integers


class PointSampler(PointTransformer):
    """Resample each cloud to ``n_points`` of its own rows, kept in their order.

    Parameters
    ----------
    n_points : int, default=1024
        Points in each result.
    method : {"farthest", "random", "voxel"}, default="farthest"
        "farthest" adds the point farthest from those already chosen, starting with the one
        farthest from the centroid. "voxel" takes one point from each cell of a grid sized
        to give ``n_points``. Both spread points evenly, whatever their order. "random"
        keeps the cloud's density; it draws row numbers, so it depends on order.
    upsample : bool, default=True
        Repeat the points of a smaller cloud, as evenly as possible, to reach
        ``n_points``. If False, such a cloud passes through whole.
    random_state : int, RandomState or None, default=0
        Seeds ``method="random"``.
    n_jobs : int or None, default=None
        Threads. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    seed_ : int
        The seed of every cloud's draw, so that ``sample_indices`` matches ``transform``.
    n_features_in_ : int
        Columns in each input cloud.

    Examples
    --------
    >>> from skpointfeat import PointSampler
    >>> line = [[x, 0, 0] for x in (0, 1, 2, 5, 6, 10)]
    >>> PointSampler(n_points=3).fit([line]).sample_indices([line])
    [array([0, 3, 5])]
    """

    def __init__(
        self,
        *,
        n_points: int = 1024,
        method: str = "farthest",
        upsample: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_points = n_points
        self.method = method
        self.upsample = upsample
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def sample_indices(self, X: BatchLike) -> Batch:
        """Give the rows that ``transform`` keeps, so that point labels can follow.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)

        Returns
        -------
        array or list
            Ascending row numbers for each cloud: a 2-D array for a 3-D array.
        """
        return cast(Batch, self._over_batch("_sample_indices", X))

    def _sample_indices(self, clouds: Batch) -> Batch:
        rows = self._map_clouds(lambda _, cloud, n_threads: self._rows(cloud, n_threads), clouds)
        return np.stack(rows) if isinstance(clouds, np.ndarray) else rows

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("n_points", self.n_points, 1)
        check_option("method", self.method, ["farthest", "random", "voxel"])
        check_flag("upsample", self.upsample)
        check_seed(self.random_state)

    def _fit_width(self, n_columns: int) -> Self:
        self.seed_ = draw_seeds(self.random_state, 1)[0]
        return super()._fit_width(n_columns)

    def _n_rows(self, n_points: int) -> int:
        return int(self.n_points if self.upsample else min(self.n_points, n_points))

    def _rows(self, cloud: Floats, n_threads: int) -> Integers:
        rounds, rest = divmod(self._n_rows(len(cloud)), len(cloud))
        chosen = self._choose(cloud, rest, n_threads) if rest else np.arange(0)
        return np.sort(np.concatenate([np.arange(rounds * len(cloud)) % len(cloud), chosen]))

    def _choose(self, cloud: Floats, count: int, n_threads: int) -> Integers:
        """Choose fewer rows than the cloud has, none twice."""
        if self.method == "random":
            return np.random.default_rng(self.seed_).choice(len(cloud), count, replace=False)
        tree = build_tree(cloud, n_threads)
        rows = rows_in_order(tree, cloud)
        firsts = (np.cumsum(tree.weight) - tree.weight).astype(np.int64)
        if count >= tree.size:
            # Every distinct point is needed, and copies make up the rest.
            copies = np.delete(rows, firsts)
            return np.r_[rows[firsts], copies[spread_evenly(count - tree.size, len(copies))]]
        if self.method == "farthest":
            return rows[firsts[farthest_positions(tree, count)]]
        return rows[firsts[voxel_rows(tree.xyz[:, : tree.size].T.copy(), count)]]

    def _cloud_step(self) -> CloudStep:
        def sample(cloud: Floats, out: Floats, n_threads: int) -> None:
            out[:] = cloud[self._rows(cloud, n_threads)]

        return sample
