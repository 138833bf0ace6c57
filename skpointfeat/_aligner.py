"""A canonical pose for each cloud."""

from collections.abc import Callable
from functools import partial
from typing import Self, cast

import numpy as np

from ._ball import ball_points
from ._base import BatchStep, PointTransformer
from ._gpu_mapping import map_on_gpu, upload_checked
from ._kernels.axes import Shapes
from ._kernels.columns import Columns, centre_columns, local_columns, stacked
from ._kernels.cuda.arrays import beside
from ._kernels.cuda.batch import Clouds
from ._kernels.cuda.local import LocalClouds
from ._kernels.cuda.shapes import GpuShapes
from ._kernels.nearest import in_compact_runs
from ._kernels.pose import distance_field_axes, mirrored, pca_axes, svd_axes
from ._kernels.shapes import CpuShapes, move_to_rows
from ._mapping import map_chunks, take
from ._normals import check_normals, refuse_any_undeclared_normals, turn_normals
from ._parameters import check_flag, check_option
from ._poses import UPRIGHT
from ._typing import Batch, BatchLike, Floats
from ._validation import check_all_values

_SYMMETRIC_SAMPLES = mirrored(ball_points(256, 0.5))
# The paper's method needs uneven samples: it takes two of its axes from their noise.
_PLAIN_SAMPLES = in_compact_runs(ball_points(2048, 0.5))
_METHODS: dict[str, Callable[[Shapes, int], Floats]] = {
    "distance_field": partial(distance_field_axes, samples=_SYMMETRIC_SAMPLES),
    "pca": pca_axes,
    "svd": partial(svd_axes, samples=_PLAIN_SAMPLES),
}


class CanonicalPoseAligner(PointTransformer):
    """Centre, rotate and scale each cloud to a pose that depends only on its shape.

    The widest direction goes to x and the narrowest to z, each pointing the way the cloud
    is skewed. A nearly symmetric shape has several nearly equal poses, so it helps to pool
    over them: see ``poses`` in :class:`PointPooling`.

    Parameters
    ----------
    method : {"distance_field", "pca", "svd", None}, default="distance_field"
        Where the axes come from. "distance_field" uses the space near the surface, so it
        resists uneven density, and "pca" the points themselves. "svd" is the paper's
        recipe, for comparison only: it does not undo rotations. None only applies
        ``up_axis``.
    up_axis : {"x", "y", "z", None}, default=None
        The input's vertical axis. It becomes +z, and only the heading is solved for.
    scale : bool, default=True
        Scale so that the farthest point is 1 from the centroid.
    normals : int, False or None, default=None
        The first of three columns that rotate too. With None, channels that are plainly
        unit vectors are an error; False says that they are not normals.
    backend : {"cpu", "cupy"}, default="cpu"
        Where the kernels run. "cupy" needs an NVIDIA GPU, and also takes clouds that are on it.
    n_jobs : int or None, default=None
        CPU threads, over clouds and within a large one. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    n_features_in_ : int
        Columns in each input cloud.

    References
    ----------
    K. Fujiwara and T. Hashimoto, "Neural Implicit Embedding for Point Cloud Analysis",
    CVPR 2020.

    Examples
    --------
    >>> import numpy as np
    >>> from skpointfeat import CanonicalPoseAligner
    >>> cloud = np.random.default_rng(0).gamma(2, size=(200, 3)) * [1, 3, 2]
    >>> first, second = CanonicalPoseAligner().fit_transform([cloud, 5 * cloud[:, [1, 2, 0]]])
    >>> np.allclose(first, second)
    True
    """

    def __init__(
        self,
        *,
        method: str | None = "distance_field",
        up_axis: str | None = None,
        scale: bool = True,
        normals: int | None = None,
        backend: str = "cpu",
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.method = method
        self.up_axis = up_axis
        self.scale = scale
        self.normals = normals
        self.backend = backend
        self.n_jobs = n_jobs
        self.verbose = verbose

    def poses(self, X: BatchLike) -> Floats:
        """Give the transform that aligns each cloud.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)

        Returns
        -------
        ndarray of shape (n_clouds, 4, 4)
            Float64 matrices that take a column ``[x, y, z, 1]`` to its aligned place.
        """
        return cast(Floats, self._over_batch("_poses", X))

    def _poses(self, clouds: Batch) -> Floats:
        def on_cpu(chunk: range, n_threads: int) -> Floats:
            check_all_values(given := take(clouds, chunk))
            centred, _, matrices = self._solve_on_cpu(given, n_threads)
            return _homogeneous(matrices, centred.origins)

        def on_gpu(chunk: range) -> Floats:
            local, _, matrices = self._solve_on_gpu(upload_checked(take(clouds, chunk)))
            return _homogeneous(matrices, local.origins + local.means)

        if self.backend == "cpu":
            parts = map_chunks(on_cpu, clouds, self.n_jobs, self._progress_label)
        else:
            parts = map_on_gpu(on_gpu, clouds, self._progress_label)
        return cast(Floats, beside(clouds[0], np.concatenate(parts)))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("method", self.method, [*_METHODS, None])
        check_option("up_axis", self.up_axis, UPRIGHT)
        check_flag("scale", self.scale)
        check_normals(self.normals)

    def _fit_width(self, n_columns: int) -> Self:
        check_normals(self.normals, n_columns)
        return super()._fit_width(n_columns)

    def _solve(
        self, radii: Floats, tolerances: Floats, shapes_after: Callable[[Floats, Floats], Shapes]
    ) -> tuple[Floats, Floats]:
        """Give each cloud's rotation, and that with its scale.

        ``shapes_after(matrices, tolerances)`` moves the centred clouds, to measure them.
        """
        upright, sizes = UPRIGHT[self.up_axis], np.where(radii, radii, 1.0)[:, None, None]
        if self.method is None:
            rotations = upright * np.ones_like(sizes)
        else:
            shapes = shapes_after(upright / sizes, tolerances / sizes[:, 0, 0])
            axes = _METHODS[self.method](shapes, 2 if self.up_axis else 3)
            rotations = np.where(radii[:, None, None], axes @ upright, upright)
        return rotations, rotations / sizes if self.scale else rotations

    def _solve_on_cpu(self, clouds: Batch, n_threads: int) -> tuple[Columns, Floats, Floats]:
        columns = local_columns(clouds, stacked(clouds))
        return columns, *self._solve(
            *centre_columns(columns), partial(CpuShapes, columns, n_threads)
        )

    def _solve_on_gpu(self, clouds: Batch) -> tuple[LocalClouds, Floats, Floats]:
        local = LocalClouds(Clouds(clouds))
        return local, *self._solve(local.radii, local.tolerances, partial(GpuShapes, local))

    def _check_normals_of(self, clouds: Batch) -> None:
        if self.method is not None or self.up_axis in ("x", "y"):
            refuse_any_undeclared_normals(clouds, self.normals)

    def _fill_on_cpu(self, clouds: Batch, out: Batch) -> None:
        def align(chunk: range, n_threads: int) -> None:
            check_all_values(given := take(clouds, chunk))
            self._check_normals_of(given)
            centred, rotations, matrices = self._solve_on_cpu(given, n_threads)
            for place, aligned in enumerate(take(out, chunk)):
                move_to_rows(centred.values, centred.starts, matrices, place, np.asarray(aligned))
                if self.n_features_in_ > 3:
                    aligned[:, 3:] = given[place][:, 3:]
                    turn_normals(aligned, rotations[place], self.normals)

        map_chunks(align, clouds, self.n_jobs, self._progress_label)

    def _gpu_step(self) -> BatchStep:
        def align(clouds: Batch, out: Batch) -> None:
            self._check_normals_of(clouds)
            local, rotations, matrices = self._solve_on_gpu(clouds)
            local.clouds.copy_to(aligned := Clouds(out))
            aligned.set_points(local.centred(matrices))
            if self.normals:
                aligned.turn_columns(self.normals, rotations)

        return align


def _homogeneous(linear: Floats, centroids: Floats) -> Floats:
    """Give the 4 x 4 matrices that apply ``linear`` about the centroids."""
    poses = np.tile(np.eye(4), (len(linear), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3:] = linear, -linear @ centroids[:, :, None]
    return poses
