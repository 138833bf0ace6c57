"""One row for each cloud, from how its per-point values occur together."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._allocation import check_fits_in_memory
from ._base import CloudTransformer
from ._fitting import FittingBatch
from ._gpu_mapping import map_on_gpu
from ._invariants import block_of, roundest_axis_last
from ._kernels.products import mean_products, saturated
from ._kernels.threads import each
from ._mapping import map_chunks, take, thread_count
from ._parameters import check_option, check_up_axis, some_of
from ._point_values import MEASURES, field_sampler, measure
from ._poses import UPRIGHT
from ._surface import Surface, squared_up, surface_of
from ._typing import Batch, BatchLike, Floats
from ._validation import as_floats, check_all_values, column_names, float_type

QUICK_MEASURES = ("slab", "depth", "normal", "edge", "field")
#: For each rotation: how many axes the cloud's surfaces choose, and the blocks of columns.
ROTATIONS: dict[str | None, tuple[int, tuple[str, ...]]] = {
    None: (0, ("given_mean", "roof_mean", "pyramid_std")),
    "z": (2, ("roof_mean", "roof_hand", "pyramid_mean", "pyramid_std")),
    "any": (
        3,
        (
            "brick_mean",
            "brick_std",
            "brick_hand",
            "cube_mean",
            "cube_std",
            "prism_mean",
            "prism_std",
        ),
    ),
}
# About half the mean eigenvalue of a matrix of products.
_SATURATION = 0.02
#: The columns of "size". Each is a block of its own.
SIZES = ("length", "width", "height", "radius")
# In radii. The thickness of a flat cloud is only noise.
_LEAST_SIDE = 0.02
_SIZE_DECIMALS = 5
_FIELD_COLUMNS = len(MEASURES["field"].values)


class ShapeEmbedder(CloudTransformer):
    """Describe each cloud's shape as one row, whatever its position and size.

    The cloud is turned so that its surfaces lie along the axes, and about a hundred values
    are measured at each point. The row holds the mean product of every two, combined over
    the poses that the turn leaves open. Only x, y and z are read, and a repeated point counts
    once. Patches hold a fixed number of points, so thin dense clouds to about 1,000 first.

    Columns are on one scale already. Follow it with :class:`BlockScaler` or with nothing:
    ``StandardScaler`` would give full weight to those that are mostly noise.

    Parameters
    ----------
    rotation : {"z", "any", None}, default="z"
        What the row must not depend on: the heading, or any rotation. Mirror images differ.
    up_axis : {"x", "y", "z"}, default="z"
        The vertical axis. Not used when ``rotation="any"``.
    measures : str or sequence of str, default=("slab", "depth", "normal", "edge", "field")
        The per-point values. "slab" is the place along each axis, "depth" how much of the
        cloud lies ahead and behind, "normal" how the surface lies, "edge" where it ends, and
        "field" the distance to the cloud from 42 places around the point. "corner" is the place
        in a 3 x 3 x 3 lattice, "shell" the distance from the centroid, and "bend" the shape
        of the surface. "size" adds four last columns: the logarithms of the turned cloud's
        length, width, height and radius. With ``rotation="any"``, the height is the least side.
    backend : {"cpu", "cupy"}, default="cpu"
        Where "field" is measured. The rest runs on the CPU, so clouds must be in main memory.
    n_jobs : int or None, default=None
        CPU threads over clouds. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    blocks_ : dict of str to int
        The name and the width of each block of columns, in order.
    n_features_in_ : int
        Columns in each input cloud.

    Examples
    --------
    >>> import numpy as np
    >>> from skpointfeat import ShapeEmbedder
    >>> cloud = np.random.default_rng(0).gamma(2, size=(200, 3)) * [1, 3, 2]
    >>> rows = ShapeEmbedder(rotation="any").fit_transform([cloud, 5 * cloud[:, [1, 2, 0]]])
    >>> np.allclose(*rows, atol=1e-4)
    True
    """

    _takes_gpu_clouds = False

    def __init__(
        self,
        *,
        rotation: str | None = "z",
        up_axis: str = "z",
        measures: str | Sequence[str] = QUICK_MEASURES,
        backend: str = "cpu",
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.rotation = rotation
        self.up_axis = up_axis
        self.measures = measures
        self.backend = backend
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: BatchLike, y: Any = None) -> Self:
        """Check the parameters and the clouds. Nothing is learnt from them but their width.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        batch = FittingBatch(X)
        self.blocks_ = self._widths()
        self.n_features_in_, self.channel_names_in_ = batch.n_columns, batch.channels
        return self

    def transform(self, X: BatchLike) -> Floats:
        """Describe each cloud.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)

        Returns
        -------
        ndarray of shape (n_clouds, n_features)
            Float32 if every cloud is.
        """
        return cast(Floats, self._over_batch("_transform", X))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Any:
        """Name the output's columns, such as ``roof_mean_slab6+z_normal24+z``."""
        check_is_fitted(self)
        column_names(self.n_features_in_, input_features, self.channel_names_in_)
        measures = self._per_point()
        names = [f"{b}_{n}" for b in self._blocks() for n in block_of(b, measures).names(measures)]
        return np.array([*names, *self._sizes()], object)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("rotation", self.rotation, ROTATIONS)
        check_up_axis(self.up_axis)
        self._measures()

    def _measures(self) -> list[str]:
        return some_of("measures", self.measures, [*MEASURES, "size"])

    def _sizes(self) -> tuple[str, ...]:
        return SIZES if "size" in self._measures() else ()

    def _per_point(self) -> tuple[str, ...]:
        return tuple(name for name in self._measures() if name != "size")

    def _blocks(self) -> tuple[str, ...]:
        return ROTATIONS[self.rotation][1] if self._per_point() else ()

    def _widths(self) -> dict[str, int]:
        widths = {name: len(block_of(name, self._per_point()).factors) for name in self._blocks()}
        return {name: n for name, n in widths.items() if n} | dict.fromkeys(self._sizes(), 1)

    def _transform(self, clouds: Batch) -> Floats:
        shape = len(clouds), sum(self._widths().values())
        dtype = np.result_type(*{float_type(cloud) for cloud in clouds})
        check_fits_in_memory(shape[0] * shape[1] * dtype.itemsize, "Use fewer measures.", False)
        out, sampler = np.empty(shape, dtype), field_sampler(self.backend)
        measures, blocks, has_size = self._per_point(), self._blocks(), bool(self._sizes())

        def fill(chunk: range, n_threads: int) -> None:
            check_all_values(given := take(clouds, chunk))
            surfaces = list(each(self._surface, given, n_threads))
            fields: Any = [None] * len(chunk)
            if "field" in measures:
                points = [np.ascontiguousarray(own.points.T, np.float32) for own in surfaces]
                fields = [own[:, 3:] for own in sampler._transform(points)]

            def fill_row(place: int) -> None:
                surface = surfaces[place]
                row = _columns(surface, fields[place], measures, blocks) if blocks else []
                size = [_log_sizes(surface, self.rotation != "any")] if has_size else []
                np.concatenate(row + size, out=out[chunk[place]])

            list(each(fill_row, range(len(chunk)), n_threads))

        if self.backend == "cpu":
            map_chunks(fill, clouds, self.n_jobs, self._progress_label, whole_clouds=True)
        else:
            in_threads = partial(fill, n_threads=thread_count(self.n_jobs))
            map_on_gpu(in_threads, clouds, self._progress_label, 2 * _FIELD_COLUMNS)
        return out

    def _surface(self, cloud: Floats) -> Surface:
        n_free = ROTATIONS[self.rotation][0]
        return squared_up(surface_of(as_floats(cloud)), UPRIGHT[self.up_axis], n_free)


def _log_sizes(surface: Surface, upright: bool) -> Floats:
    sides = np.maximum(np.ptp(surface.points, axis=1), _LEAST_SIDE)
    sides[: 2 if upright else 3][::-1].sort()
    # Rounding keeps clouds that were scaled to one size from seeming to differ.
    return np.asarray(np.log(np.append(sides, 1) * (surface.radius or 1)).round(_SIZE_DECIMALS))


def _columns(
    surface: Surface, field: Floats | None, measures: tuple[str, ...], blocks: tuple[str, ...]
) -> list[Floats]:
    matrix = saturated(mean_products(measure(surface, field, measures)), _SATURATION)
    # A prism has a special axis. In the other groups, the frame has named the axes.
    rounded = roundest_axis_last(matrix, measures) if "prism_mean" in blocks else matrix
    return [
        block_of(name, measures).columns(rounded if name.startswith("prism") else matrix)
        for name in blocks
    ]
