"""A canonical pose for each cloud."""

from typing import Self

import numpy as np

from ._ball import ball_points
from ._base import CloudStep, PointTransformer
from ._kernels.local import Centred, centre
from ._kernels.pose import distance_field_axes, mirrored, pca_axes, svd_axes
from ._normals import check_normals, refuse_undeclared_normals, turn_normals
from ._parameters import check_backend, check_flag, check_option
from ._typing import Batch, BatchLike, Floats

#: The quarter turn that takes each axis to +z.
UPRIGHT = {
    "x": np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "z": np.eye(3),
    None: np.eye(3),
}
_SYMMETRIC_SAMPLES = mirrored(ball_points(256, 0.5))
# The paper's method needs uneven samples: it takes two of its axes from their noise.
_PLAIN_SAMPLES = np.ascontiguousarray(ball_points(2048, 0.5).T, np.float32)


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
    backend : {"cpu"}, default="cpu"
        Where the kernels run.
    n_jobs : int or None, default=None
        Threads, over clouds and within a large one. None is 1 and -1 is every core.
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
        return np.asarray(self._over_batch("_poses", X))

    def _poses(self, clouds: Batch) -> Floats:
        def matrix(_: int, cloud: Floats, n_threads: int) -> Floats:
            centred, pose = centre(cloud), np.eye(4)
            pose[:3, :3] = self._rotation(centred, n_threads) / self._unit(centred)
            pose[:3, 3] = -pose[:3, :3] @ centred.centroid
            return pose

        return np.stack(self._map_clouds(matrix, clouds))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("method", self.method, ["distance_field", "pca", "svd", None])
        check_option("up_axis", self.up_axis, UPRIGHT)
        check_flag("scale", self.scale)
        check_normals(self.normals)
        check_backend(self.backend)

    def _fit_width(self, n_columns: int) -> Self:
        check_normals(self.normals, n_columns)
        return super()._fit_width(n_columns)

    def _unit(self, centred: Centred) -> float:
        return centred.radius if self.scale and centred.radius else 1.0

    def _rotation(self, centred: Centred, n_threads: int) -> Floats:
        upright = UPRIGHT[self.up_axis]
        if self.method is None or centred.radius == 0:
            return upright
        points = centred.points @ (upright.T / centred.radius)
        n_free, tolerance = 2 if self.up_axis else 3, centred.tolerance / centred.radius
        if self.method == "pca":
            axes = pca_axes(points, n_free, tolerance)
        elif self.method == "svd":
            axes = svd_axes(points, n_free, tolerance, _PLAIN_SAMPLES, n_threads)
        else:
            axes = distance_field_axes(points, n_free, tolerance, _SYMMETRIC_SAMPLES, n_threads)
        return axes @ upright

    def _cloud_step(self) -> CloudStep:
        turns = self.method is not None or self.up_axis in ("x", "y")

        def align(cloud: Floats, out: Floats, n_threads: int) -> None:
            if turns:
                refuse_undeclared_normals(cloud, self.normals)
            centred = centre(cloud)
            rotation = self._rotation(centred, n_threads)
            out[:, :3] = centred.points @ (rotation.T / self._unit(centred))
            out[:, 3:] = cloud[:, 3:]
            turn_normals(out, rotation, self.normals)

        return align
