"""A chosen number of points from each cloud."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, Self, cast

import numpy as np

from ._base import PointTransformer
from ._kernels.columns import local_columns, stacked
from ._kernels.copies import rows_in_order
from ._kernels.farthest import mark_farthest
from ._kernels.selection import spread_evenly
from ._kernels.tree import build_tree
from ._kernels.voxel_sampling import mark_voxels
from ._mapping import map_chunks, sizes_of, take
from ._parameters import check_flag, check_integer, check_option, check_seed, draw_seeds
from ._typing import Batch, BatchLike, Integers
from ._validation import as_floats, check_all_values

_EVEN_METHODS = {"farthest": mark_farthest, "voxel": mark_voxels}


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
        Threads, over clouds. None is 1 and -1 is every core.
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
        chunks = self._map_rows(lambda chunk, rows: [own.copy() for own in rows], clouds)
        rows = [own for chunk in chunks for own in chunk]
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

    def _fill_on_cpu(self, clouds: Batch, out: Batch) -> None:
        def fill(chunk: range, rows: list[Integers]) -> None:
            given, samples = take(clouds, chunk), take(out, chunk)
            if self.method == "random" and isinstance(given, np.ndarray):
                samples[:] = given.take(rows[0], axis=1)  # Clouds of one size share a draw.
                return
            for cloud, own, sample in zip(given, rows, samples, strict=True):
                sample[...] = cloud.take(own, 0)

        self._map_rows(fill, clouds)

    def _map_rows(self, use: Callable[[range, list[Integers]], Any], clouds: Batch) -> list[Any]:
        """Give ``use(chunk, rows)`` for each chunk, with the rows that its clouds keep."""

        @cache
        def drawn(size: int) -> Integers:
            if not (rest := self._n_rows(size) % size):
                return np.arange(0)
            return np.sort(np.random.default_rng(self.seed_).choice(size, rest, replace=False))

        def on_chunk(chunk: range, n_threads: int) -> Any:
            check_all_values(given := take(clouds, chunk))
            sizes = sizes_of(given).tolist()
            rows = map(drawn, sizes) if self.method == "random" else self._spread(given, sizes)
            return use(chunk, list(map(self._with_whole_rounds, rows, sizes)))

        label, light = self._progress_label, self.method == "random"
        return map_chunks(on_chunk, clouds, self.n_jobs, label, whole_clouds=True, light=light)

    def _with_whole_rounds(self, rows: Integers, size: int) -> Integers:
        """Add every row as often as the result has room for all of them."""
        if size > self.n_points:
            return rows
        return np.sort(np.concatenate([np.arange(self._n_rows(size) - len(rows)) % size, rows]))

    def _spread(self, clouds: Batch, sizes: list[int]) -> Iterator[Integers]:
        """Choose evenly spread rows, beyond the whole rounds, none twice."""
        wanted, rows = [self._n_rows(size) % size for size in sizes], stacked(clouds)
        chosen = np.zeros(len(rows), bool)
        if any(wanted):
            columns, channels = local_columns(clouds, rows), np.array(rows[:, 3:], float, order="C")
            _EVEN_METHODS[self.method](columns, channels, np.array(wanted), chosen)
        for index, (start, stop) in enumerate(pairwise(accumulate(sizes, initial=0))):
            own = chosen[start:stop].nonzero()[0]
            if missing := wanted[index] - len(own):
                # Every distinct point is needed, and copies make up the rest.
                cloud = as_floats(clouds[index])
                copies = rows_in_order(build_tree(cloud), cloud)
                copies = copies[~chosen[start + copies]]
                own = np.union1d(own, copies[spread_evenly(missing, len(copies))])
            yield own
