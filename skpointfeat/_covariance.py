"""Normals, eigenvalue measures and heights."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._descriptor import Descriptor, Fill, Prepare
from ._kernels.ground import SPACING_RANK, height_above_ground, low_strays
from ._kernels.moments import COUNT, N_MOMENTS, moments_by_radius, moments_by_rank
from ._kernels.neighbours import typical_distances
from ._kernels.simd import LANES
from ._kernels.tiles import Tile
from ._kernels.tree import Tree
from ._kernels.voxels import thinned_copies
from ._measures import MEASURES, Shape
from ._parameters import (
    check_flag,
    is_among,
    is_positive,
    neighbour_ranks,
    one_or_more,
    require,
    some_of,
)
from ._typing import Floats, Integers

_DEFAULT_RANK = 32
_DEFAULT_MEASURES = (
    "normal_x",
    "normal_y",
    "normal_z",
    "linearity",
    "planarity",
    "sphericity",
    "surface_variation",
    "eigenentropy",
    "verticality",
    "length",
    "above_lowest",
    "below_highest",
    "height_std",
)
# The automatic ground radius, in radii of the largest neighbourhood.
_GROUND_REACH = 32
# Neighbourhoods at a time: enough to outweigh NumPy's calls, and few enough for the cache.
_STRIP = 8192
# Fewer points always lie in a plane, and would win every contest of entropy.
_FEWEST_FOR_ENTROPY = 4
_ENTROPY_TIE = 2.0**-20
_LENGTH_LIMITS = 1e-150, 1e150

#: ``measure(start, out)`` fills (moments, scales, points) for the positions from ``start``.
Moments = Callable[[int, Floats], None]


class CovarianceFeatures(Descriptor):
    """Describe each point by the spread of its neighbourhood, and its height above the ground.

    Columns run by scale, then measure, and the heights above the ground come last. A
    neighbourhood includes the point itself, and all points tied at its edge. z is up.

    Nothing depends on point order or position. Ratios and directions ignore the units too,
    and lengths are in the data's own.

    Parameters
    ----------
    n_neighbors : int, sequence of int or None, default=None
        Scales as numbers of neighbours, not counting the point or its own copies. None is 32,
        unless there is a ``radius``.
    radius : float, sequence of float or None, default=None
        Scales as distances, in the data's units. Give this or ``n_neighbors``, not both.
    resolution : float or None, default=None
        With ``radius``: take the neighbours from the centroids of voxels, this many to a radius.
        Time then does not grow with the radius or the density, and dense patches weigh no
        more than sparse ones. 4 suits scans. None uses every point.
    measures : "all", str or sequence of str, default=13 of them
        What to give at each scale. The default is "normal_x", "normal_y", "normal_z",
        "linearity", "planarity", "sphericity", "surface_variation", "eigenentropy",
        "verticality", "length", "above_lowest", "below_highest" and "height_std". The manual
        defines all 40.
    best_scale : bool, default=False
        Give the measures only at each point's scale of least eigenentropy, followed by that
        scale.
    ground_radius : "auto", float, sequence of float or None, default="auto"
        For each, add the height above the ground. Whatever is narrower than a disc of
        this radius counts as standing on the ground. "auto" is 32 times the typical radius of
        the cloud's largest neighbourhoods. None adds no column.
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
    >>> from skpointfeat import CovarianceFeatures
    >>> ramp = np.random.default_rng(0).random((500, 2)) @ [[4, 0, -3], [0, 5, 0]]
    >>> normals = CovarianceFeatures(measures=["normal_x", "normal_z"], ground_radius=None)
    >>> normals.fit_transform([ramp])[0][0, 3:].round(6)
    array([0.6, 0.8])
    """

    def __init__(
        self,
        *,
        n_neighbors: int | Sequence[int] | None = None,
        radius: float | Sequence[float] | None = None,
        resolution: float | None = None,
        measures: str | Sequence[str] = _DEFAULT_MEASURES,
        best_scale: bool = False,
        ground_radius: str | float | Sequence[float] | None = "auto",
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.resolution = resolution
        self.measures = measures
        self.best_scale = best_scale
        self.ground_radius = ground_radius
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._scales()
        valid = self.radius is None or self.n_neighbors is None
        require(valid, "n_neighbors", self.n_neighbors, "None when there is a radius")
        valid = self.radius is not None and is_positive(self.resolution)
        accepted = "None or, with a radius, a number of at least 1"
        valid = self.resolution is None or (valid and self.resolution >= 1)
        require(valid, "resolution", self.resolution, accepted)
        self._measures()
        check_flag("best_scale", self.best_scale)
        self._ground_radii()

    def _scales(self) -> list[Any]:
        if self.radius is not None:
            return one_or_more("radius", self.radius, is_positive, "positive numbers")
        return neighbour_ranks(_DEFAULT_RANK if self.n_neighbors is None else self.n_neighbors)

    def _measures(self) -> list[str]:
        if is_among(self.measures, ["all"]):
            return list(MEASURES)
        return some_of("measures", self.measures, MEASURES)

    def _ground_radii(self) -> list[Any]:
        if is_among(self.ground_radius, ["auto", None]):
            return ["auto"] if self.ground_radius else []
        accepted = "positive numbers (or 'auto' or None)"
        return one_or_more("ground_radius", self.ground_radius, is_positive, accepted)

    def _n_new_columns(self) -> int:
        return len(self._new_columns())

    def _new_columns(self) -> list[str]:
        letter = "n" if self.radius is None else "r"
        scales = ["best"] if self.best_scale else [f"{letter}{s:.8g}" for s in self._scales()]
        return [
            *(f"{measure}_{scale}" for scale in scales for measure in self._measures()),
            *(["best_scale"] if self.best_scale else []),
            *(
                "above_ground" + ("" if radius == "auto" else f"_r{radius:.8g}")
                for radius in self._ground_radii()
            ),
        ]

    def _moments(self, tree: Tree, scales: Floats, strays: Integers, n_threads: int) -> Moments:
        if self.radius is None:
            return lambda start, out: moments_by_rank(tree, start, scales, out)
        radii = scales.clip(*_LENGTH_LIMITS)
        if self.resolution is None:
            return lambda start, out: moments_by_radius(tree, start, tree, radii, out, 0)
        thinned = thinned_copies(tree, strays, radii / self.resolution, n_threads)

        def measure(start: int, out: Floats) -> None:
            for scale, among in enumerate(thinned):
                moments_by_radius(tree, start, among, radii[scale : scale + 1], out, scale)

        return measure

    def _surveyor(self) -> Callable[[Tree, int, Any], tuple[Integers, list[Floats]]]:
        """Make the step that gives the strays under the ground, and each height above it."""
        largest, given = max(self._scales()), self._ground_radii()
        by_rank = self.radius is None and given == ["auto"]
        shortest, longest = _LENGTH_LIMITS

        def survey(tree: Tree, n_threads: int, dtype: Any) -> tuple[Integers, list[Floats]]:
            if not given and self.resolution is None:
                return np.arange(0), []
            spacing, *reach = typical_distances(tree, [SPACING_RANK, *[largest] * by_rank])
            strays, radii = low_strays(tree, spacing, n_threads), given
            if given == ["auto"]:
                radii = [_GROUND_REACH * (reach[0] if by_rank else largest)]
            radii = [float(min(max(radius, shortest), longest)) for radius in radii]
            heights = (height_above_ground(tree, strays, radius, n_threads) for radius in radii)
            return strays, [height.astype(dtype, copy=False) for height in heights]

        return survey

    def _preparer(self) -> Prepare:
        scales, places = np.unique(np.array(self._scales(), np.float64), return_inverse=True)
        measures = [MEASURES[name] for name in self._measures()]
        survey, order = self._surveyor(), places.tolist()
        step = max(_STRIP // len(scales) // LANES, 1) * LANES

        def columns_from(moments: Floats) -> list[Floats]:
            shape = Shape(moments.reshape(N_MOMENTS, -1))
            if self.best_scale:
                best = _least_entropy(shape.entropy.reshape(len(scales), -1), moments[COUNT])
                shape = Shape(moments[:, best, np.arange(len(best))])
                return [*(measure(shape) for measure in measures), scales[best]]
            found = [measure(shape).reshape(len(scales), -1) for measure in measures]
            return [values[place] for place in order for values in found]

        def prepare(tree: Tree, n_threads: int, dtype: Any) -> Fill:
            strays, heights = survey(tree, n_threads, dtype)
            measure = self._moments(tree, scales, strays, n_threads)

            def fill(tile: Tile, out: Floats, rows: Integers, first_column: int) -> None:
                for at in range(0, len(tile), step):
                    strip = tile[at : at + step]
                    moments = np.empty((N_MOMENTS, len(scales), len(strip)))
                    measure(strip.start, moments)
                    columns = [
                        *columns_from(moments),
                        *(h[strip.start : strip.stop] for h in heights),
                    ]
                    new = slice(first_column, first_column + len(columns))
                    out[rows[at : at + step], new] = np.array(columns, out.dtype).T

            return fill

        return prepare


def _least_entropy(entropy: Floats, counts: Floats) -> Integers:
    """Choose among (scales, points). A tie goes to the larger scale."""
    entropy = np.where(counts < _FEWEST_FOR_ENTROPY, np.inf, entropy)
    tied = entropy <= entropy.min(axis=0) + _ENTROPY_TIE
    return np.asarray(len(entropy) - 1 - tied[::-1].argmax(axis=0))
