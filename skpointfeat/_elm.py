"""ELM embeddings of local distance fields."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag
from sklearn.utils import check_random_state

from ._ball import ball_points
from ._descriptor import Descriptor, Fill, Prepare
from ._kernels.cuda import filling
from ._kernels.cuda.arrays import to_gpu
from ._kernels.cuda.embedding import embedder
from ._kernels.cuda.neighbours import mean_neighbour_distances
from ._kernels.cuda.tree import Forest
from ._kernels.dual_tree import arranged
from ._kernels.embedding import as_panels, embed_tile
from ._kernels.neighbours import neighbour_distances
from ._kernels.tree import Tree
from ._parameters import check_integer, check_option, check_positive, check_seed
from ._typing import Floats

_NEGATIVE_SLOPE = {"relu": 0.0, "leaky_relu": 0.01}
_MOST_SAMPLES, _MOST_UNITS = 16384, 4096


class ELMDistanceFieldEmbedder(Descriptor):
    """Describe each point by the distance field in a ball around it.

    The distance to the cloud is measured at ``m`` fixed places in the ball. An extreme
    learning machine with ``k`` fixed hidden units is fitted to those distances, and its
    output weights are appended to the point.

    The weights do not depend on point order or position, nor on scale unless the radius
    is absolute. They do turn with the cloud: see :class:`CanonicalPoseAligner`.

    Parameters
    ----------
    k : int, default=32
        Hidden units, and so new columns; 4 to 4,096. The paper uses 256.
    m : int, default=128
        Samples in each ball; at most 16,384. Time grows with it. The paper uses 1,024.
    radius : float, default=0.3
        The ball's radius. Not used when ``radius_mode="knn"``.
    radius_mode : {"relative", "absolute", "knn"}, default="relative"
        Whether ``radius`` is a share of the cloud's greatest distance from its centroid or
        is in the data's own units. "knn" takes the cloud's mean distance to the
        ``n_neighbors``-th neighbour instead.
    n_neighbors : int, default=256
        The neighbour rank for ``radius_mode="knn"``.
    activation : {"relu", "leaky_relu"}, default="relu"
        The hidden units' activation. The leaky slope is 0.01.
    random_state : int, RandomState or None, default=0
        Seeds the samples and the hidden weights.
    backend : {"cpu", "cupy"}, default="cpu"
        Where the kernels run. "cupy" needs an NVIDIA GPU, and also takes clouds that are on it.
    n_jobs : int or None, default=None
        CPU threads, over clouds and within a large one. None is 1 and -1 is every core.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    sample_points_ : ndarray of shape (m, 3)
        The samples, in the unit ball.
    hidden_weights_ : ndarray of shape (k, 4)
        The hidden layer, with orthonormal columns. The last is the bias.
    projection_ : ndarray of shape (m, k)
        The ridge solution that takes sampled distances, in radii, to weights.
    n_features_in_ : int
        Columns in each input cloud.

    References
    ----------
    K. Fujiwara and T. Hashimoto, "Neural Implicit Embedding for Point Cloud Analysis",
    CVPR 2020.

    Examples
    --------
    >>> import numpy as np
    >>> from skpointfeat import ELMDistanceFieldEmbedder
    >>> clouds = np.random.default_rng(0).normal(size=(2, 100, 3))
    >>> ELMDistanceFieldEmbedder(k=16).fit_transform(clouds).shape
    (2, 100, 19)
    """

    def __init__(
        self,
        *,
        k: int = 32,
        m: int = 128,
        radius: float = 0.3,
        radius_mode: str = "relative",
        n_neighbors: int = 256,
        activation: str = "relu",
        random_state: Any = 0,
        backend: str = "cpu",
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.k = k
        self.m = m
        self.radius = radius
        self.radius_mode = radius_mode
        self.n_neighbors = n_neighbors
        self.activation = activation
        self.random_state = random_state
        self.backend = backend
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("k", self.k, 4, _MOST_UNITS)
        check_integer("m", self.m, 1, _MOST_SAMPLES)
        check_positive("radius", self.radius)
        check_option("radius_mode", self.radius_mode, ["relative", "absolute", "knn"])
        check_integer("n_neighbors", self.n_neighbors, 1)
        check_option("activation", self.activation, _NEGATIVE_SLOPE)
        check_seed(self.random_state)

    def _fit_width(self, n_columns: int) -> Self:
        random = check_random_state(self.random_state)
        samples = ball_points(self.m, random.uniform(size=3))
        weights, triangle = np.linalg.qr(random.normal(size=(self.k, 4)))
        weights *= np.sign(np.diag(triangle))
        self.sample_points_, self.hidden_weights_ = samples, weights
        # Negating a unit that no sample excites revives it, and keeps the columns orthonormal.
        weights[self._hidden_layer(samples).max(axis=0) <= 0] *= -1
        hidden = self._hidden_layer(samples)
        gram = samples.var() * np.eye(self.k) + hidden.T @ hidden
        self.projection_ = np.linalg.solve(gram, hidden.T).T
        return super()._fit_width(n_columns)

    def _hidden_layer(self, places: Floats) -> Floats:
        """Give each unit's output at some places in the unit ball."""
        inputs = np.column_stack([places, np.full(len(places), self.sample_points_.std())])
        summed = inputs @ self.hidden_weights_.T
        return np.asarray(np.maximum(summed, _NEGATIVE_SLOPE[self.activation] * summed))

    def _n_new_columns(self) -> int:
        return int(self.projection_.shape[1])

    def _new_columns(self) -> list[str]:
        return [f"elm{unit}" for unit in range(self._n_new_columns())]

    def _in_poses(self, poses: Floats, n_columns: int) -> Self:
        """Give a copy that appends, pose after pose, the columns of the turned cloud.

        Turning the samples back is the same as turning the cloud, and needs one search.
        """
        turned = copy(self)
        turned.n_features_in_ = n_columns
        turned.sample_points_ = (self.sample_points_ @ poses).reshape(-1, 3)
        turned.projection_ = block_diag(*[self.projection_] * len(poses))
        return turned

    def _radii(self, sizes: Floats, mean_distances: Callable[[int], Any]) -> Floats:
        """Give clouds' radii, from their sizes or their mean distances to a ranked neighbour."""
        if self.radius_mode == "absolute":
            radii = np.full_like(sizes, self.radius)
        elif self.radius_mode == "relative":
            with np.errstate(over="ignore"):
                radii = float(self.radius) * sizes
        else:
            radii = mean_distances(self.n_neighbors)
        # A lone point has no size, and the same field at every radius.
        return np.where(radii, np.clip(radii, 1e-150, 1e150), 1.0)

    def _radius_in(self, tree: Tree, n_threads: int) -> float:
        def mean_distance(rank: int) -> float:
            return float(neighbour_distances(tree, [rank], n_threads).mean())

        return float(self._radii(np.array(tree.radius), mean_distance))

    def _preparer(self) -> Prepare:
        samples, order = arranged(self.sample_points_, 1)
        panels, k = as_panels(self.projection_[order]), self._n_new_columns()

        def prepare(tree: Tree, n_threads: int, dtype: Any) -> Fill:
            radius = self._radius_in(tree, n_threads)
            return lambda tile, out, rows, first: embed_tile(
                tree, tile.start, rows, radius, samples, panels, out, (first, first + k)
            )

        return prepare

    def _gpu_preparer(self) -> filling.Prepare:
        order = arranged(self.sample_points_, 1)[1]
        layer = [to_gpu(own[order], np.float32) for own in (self.sample_points_, self.projection_)]

        def prepare(forest: Forest) -> filling.Fill:
            radii = self._radii(forest.local.radii, partial(mean_neighbour_distances, forest))
            return embedder(forest, radii, *layer)

        return prepare
