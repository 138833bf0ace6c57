"""Cone orientation distribution functions."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np

from ._ball import icosphere, unit_vectors
from ._descriptor import Descriptor, Fill, Prepare
from ._kernels.cones import Cones, cone_shares, lay_out_cones
from ._kernels.cuda import filling
from ._kernels.cuda.cones import cone_counter
from ._kernels.pivots import NO_PIVOT, PIVOT_XY, PIVOT_XYZ
from ._kernels.tree import Tree
from ._parameters import (
    as_number_array,
    check_option,
    is_integer,
    is_positive,
    neighbour_ranks,
    one_or_more,
    require,
)
from ._typing import Floats, Integers

_PIVOTS = {"xy": PIVOT_XY, "xyz": PIVOT_XYZ, None: NO_PIVOT}
_SPHERE_SIZES = (12, 42, 162)


class ConeODFTransformer(Descriptor):
    """Describe each point by the directions in which its neighbours lie.

    For each direction, half-angle and neighbour rank, one column is appended: the share of
    the neighbours up to that rank that lies inside the cone. Columns run by direction,
    then angle, then rank.

    Points tied at a rank's distance are all included. A neighbour on a cone's edge is
    outside it. The shares do not depend on point order, position or scale.

    Parameters
    ----------
    directions : {12, 42, 162} or array of shape (n_directions, 3), default=42
        The cones' axes: the vertices of a subdivided icosahedron, or your own.
    half_angles : float or sequence of float, default=(31.71, 60)
        In degrees, between 0 and 180.
    n_neighbors : int or sequence of int, default=(8, 16, 24, 32)
        The neighbour ranks that set the cones' lengths.
    pivot : {"xy", "xyz", None}, default="xy"
        How each point's cones are turned. "xy" gives shares that ignore rotation about z,
        "xyz" shares that ignore any rotation, and None leaves the cones fixed.
    backend : {"cpu", "cupy"}, default="cpu"
        Where the kernels run. "cupy" needs an NVIDIA GPU, and also takes clouds that are on it.
    n_jobs : int or None, default=None
        CPU threads, over clouds and within a large one. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    directions_ : ndarray of shape (n_directions, 3)
        The cones' axes as unit vectors.
    n_features_in_ : int
        Columns in each input cloud.

    References
    ----------
    Y. H. Sahin, A. Mertan and G. Unal, "ODFNet: Using orientation distribution functions
    to characterize 3D point clouds", Computers & Graphics.

    Examples
    --------
    >>> import numpy as np
    >>> from skpointfeat import ConeODFTransformer
    >>> clouds = np.random.default_rng(0).normal(size=(2, 100, 3))
    >>> ConeODFTransformer().fit_transform(clouds).shape
    (2, 100, 339)
    """

    def __init__(
        self,
        *,
        directions: Any = 42,
        half_angles: float | Sequence[float] = (31.71, 60),
        n_neighbors: int | Sequence[int] = (8, 16, 24, 32),
        pivot: str | None = "xy",
        backend: str = "cpu",
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.directions = directions
        self.half_angles = half_angles
        self.n_neighbors = n_neighbors
        self.pivot = pivot
        self.backend = backend
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _angles(self) -> list[float]:
        return one_or_more(
            "half_angles",
            self.half_angles,
            lambda angle: is_positive(angle) and angle < 180,
            "angles between 0 and 180 degrees",
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if is_integer(self.directions):
            valid = self.directions in _SPHERE_SIZES
        else:
            vectors = as_number_array(self.directions, (3,))
            valid = vectors is not None and vectors.any(axis=1).all()
        accepted = "12, 42, 162 or an (n, 3) array of non-zero vectors"
        require(valid, "directions", self.directions, accepted)
        self._angles()
        neighbour_ranks(self.n_neighbors)
        check_option("pivot", self.pivot, _PIVOTS)

    def _fit_width(self, n_columns: int) -> Self:
        if is_integer(self.directions):
            self.directions_ = icosphere(self.directions)
        else:
            self.directions_ = unit_vectors(np.array(self.directions, np.float64))
        return super()._fit_width(n_columns)

    def _n_new_columns(self) -> int:
        return len(self.directions_) * len(self._angles()) * len(neighbour_ranks(self.n_neighbors))

    def _new_columns(self) -> list[str]:
        cones = product(
            range(len(self.directions_)), self._angles(), neighbour_ranks(self.n_neighbors)
        )
        return [f"odf_d{direction}_a{angle:g}_n{rank}" for direction, angle, rank in cones]

    def _cones(self) -> Cones:
        angles, ranks = np.array(self._angles(), float), np.array(neighbour_ranks(self.n_neighbors))
        return lay_out_cones(self.directions_, angles, ranks)

    def _counter(self) -> Callable[[Tree, Integers, Floats, Integers, int], None]:
        """Give ``count(tree, positions, out, rows, first_column)``."""
        cones, pivot = self._cones(), _PIVOTS[self.pivot]
        return lambda tree, positions, *target: cone_shares(tree, positions, cones, pivot, *target)

    def _preparer(self) -> Prepare:
        count = self._counter()

        def prepare(tree: Tree, n_threads: int, dtype: Any) -> Fill:
            return lambda tile, *target: count(tree, np.arange(tile.start, tile.stop), *target)

        return prepare

    def _gpu_preparer(self) -> filling.Prepare:
        return partial(cone_counter, cones=self._cones(), pivot=_PIVOTS[self.pivot])
