"""The estimators' jobs as one would do them with other libraries, with no care for ties.

A peer with a ``step`` answers only one in so many blocks of queries, and none if it is 0.
"""

import os

import fpsample
import jakteristics
import numpy as np
import open3d
import pgeof
from pykdtree.kdtree import KDTree
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler

# Small enough for the temporary arrays to stay in the cache.
QUERIES_AT_ONCE, POINTS_AT_ONCE = 2**17, 256


def centred(cloud):
    """A product finds the mean of three columns several times faster than ``mean`` does."""
    return cloud - np.full(len(cloud), 1 / len(cloud), cloud.dtype) @ cloud


def _blocks(count, size, step):
    return [slice(start, start + size) for start in range(0, count, size * step)] if step else []


def elm(cloud, fitted, dtype, step=1):
    points = centred(cloud)
    radius = fitted.radius
    if fitted.radius_mode == "relative":
        radius *= np.linalg.norm(points, axis=1).max()
    points = (points / radius).astype(dtype)
    samples, projection = fitted.sample_points_.astype(dtype), fitted.projection_.astype(dtype)
    tree = KDTree(points)
    out = np.empty((len(points), projection.shape[1]), dtype)
    for part in _blocks(len(points), QUERIES_AT_ONCE // len(samples), step):
        queries = points[part, None] + samples
        field = tree.query(queries.reshape(-1, 3))[0].reshape(len(queries), -1)
        out[part] = field @ projection
    return out


def odf(cloud, fitted, dtype, step=1):
    """The default cones only."""
    points = centred(cloud).astype(dtype)
    tree = KDTree(points)
    directions, ranks = fitted.directions_.T.astype(dtype), np.array(fitted.n_neighbors, dtype)
    shares = (np.arange(32)[:, None] < ranks).astype(dtype) / ranks
    out = np.empty((len(points), 42, 2, 4), dtype)
    for part in _blocks(len(points), POINTS_AT_ONCE, step):
        neighbours = tree.query(points[part], k=33)[1][:, 1:]
        offsets = points.take(neighbours, axis=0) - points[part, None]
        mean = np.einsum("ijk->ik", offsets)
        angle = np.arctan2(mean[:, 1], mean[:, 0])
        frames = np.zeros((len(angle), 3, 3), dtype)
        frames[:, 0, 0] = frames[:, 1, 1] = np.cos(angle)
        frames[:, 1, 0], frames[:, 0, 1], frames[:, 2, 2] = np.sin(angle), -np.sin(angle), 1
        offsets /= np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets) + 1e-30)[:, :, None]
        cosines = ((offsets @ frames).reshape(-1, 3) @ directions).reshape(-1, 32, 42)
        for place, half_angle in enumerate(fitted.half_angles):
            inside = (cosines > dtype(np.cos(np.radians(half_angle)))).astype(dtype)
            out[part, :, place] = inside.swapaxes(1, 2) @ shares
    return out.reshape(len(points), -1)


def _neighbour_lists(cloud, rank, search=False):
    """Search with pgeof's own tree, or with pykdtree. Both count the point itself."""
    k = rank + 1
    found = pgeof.knn_search(cloud, cloud, k)[0] if search else KDTree(cloud).query(cloud, k)[1]
    return found.ravel(), np.arange(len(cloud) + 1, dtype=np.uint32) * np.uint32(k)


def pgeof_by_rank(cloud, ranks, search=False):
    cloud = np.float32(centred(cloud))
    lists = _neighbour_lists(cloud, max(ranks), search)
    if len(ranks) == 1:
        return pgeof.compute_features(cloud, *lists)
    scales = [rank + 1 for rank in ranks]
    return pgeof.compute_features_multiscale(cloud, *lists, scales).reshape(len(cloud), -1)


def pgeof_best(cloud):
    cloud = np.float32(centred(cloud))
    lists = _neighbour_lists(cloud, 100)
    return pgeof.compute_features_optimal(cloud, *lists, k_step=10, k_min_search=10)


def pgeof_by_radius(cloud, radius):
    measures = [pgeof.EFeatureID(number) for number in range(11)]
    return pgeof.compute_features_selected(np.float32(centred(cloud)), radius, 50_000, measures)


def jakteristics_by_radius(cloud, radius):
    names, cores = jakteristics.FEATURE_NAMES[:11], len(os.sched_getaffinity(0))
    points = cloud.astype(np.float64)
    return jakteristics.compute_features(points, radius, num_threads=cores, feature_names=names)


def _for_open3d(cloud):
    return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(np.asarray(cloud, float)))


def fpfh(cloud):
    """The 33 columns, and the normals that they need, from 32 neighbours."""
    points, search = _for_open3d(cloud), open3d.geometry.KDTreeSearchParamKNN(33)
    points.estimate_normals(search)
    return open3d.pipelines.registration.compute_fpfh_feature(points, search).data.T


def _axes(moment, columns):
    """Give principal axes as rows, widest first, each pointing the way the points are skewed."""
    axes = np.linalg.eigh(moment)[1].swapaxes(-1, -2)[..., ::-1, :].astype(columns.dtype)
    along = axes @ columns
    skew = np.einsum("...i,...i->...", along * along, along)
    signs = np.where(skew < 0, -1, 1).astype(columns.dtype)
    mirrored = (np.linalg.det(axes) * signs.prod(axis=-1) < 0)[..., None]
    signs[mirrored & (abs(skew) == abs(skew).min(axis=-1, keepdims=True))] *= -1
    return axes * signs[..., None]


def align(clouds, samples=None):
    """Align by PCA one cloud or a whole array; or one cloud by its distances to (m, 3) samples."""
    columns = clouds.swapaxes(-1, -2).copy()
    columns -= columns.mean(axis=-1, keepdims=True)
    squares = np.einsum("...ij,...ij->...j", columns, columns)
    columns /= np.sqrt(squares.max(axis=-1))[..., None, None]
    axes = _axes(columns @ columns.swapaxes(-1, -2), columns)
    if samples is not None:
        field = KDTree(np.float32(columns.T @ axes.T)).query(samples)[0]
        weights, places = np.exp(-((field / 0.15) ** 2)), samples @ axes
        places -= weights @ places / weights.sum()
        axes = _axes(places.T * weights @ places, columns)
    return columns.swapaxes(-1, -2) @ axes.swapaxes(-1, -2)


def farthest(cloud, count, method):
    """Use one of fpsample's exact methods: "plain", "tree", or the height of a line of buckets."""
    if len(cloud) <= count:
        return cloud.copy()
    if method == "plain":
        rows = fpsample.fps_sampling(cloud, count, 0)
    elif method == "tree":
        rows = fpsample.bucket_fps_kdtree_sampling(cloud, count, 0)
    else:
        height = min(method, len(cloud).bit_length() - 1)
        rows = fpsample.bucket_fps_kdline_sampling(cloud, count, height, 0)
    return cloud.take(rows, axis=0)


def random_rows(clouds, count):
    """Sample one cloud or a whole array. Refusing NaN is most of this job, so the peer does too."""
    if not np.isfinite(clouds).all():
        raise ValueError("The cloud is not finite.")
    size = clouds.shape[-2]
    rows = np.random.default_rng(0).choice(size, min(count, size), replace=False)
    return clouds.take(np.sort(rows), axis=-2)


def voxels(cloud, count):
    """Open3D takes a side, not a count, so correct the side until there are just enough voxels."""
    if len(cloud) <= count:
        return cloud.copy()
    points = _for_open3d(cloud)
    side = points.get_axis_aligned_bounding_box().get_max_extent() / count**0.5
    for _ in range(8):
        kept = np.asarray(points.voxel_down_sample(side).points)
        if count <= len(kept) <= 1.1 * count + 1:
            break
        side *= (len(kept) / (1.05 * count)) ** 0.5
    return kept[np.arange(count) * len(kept) // count]


def strays(cloud):
    """Mark the strays of the default filter. The peer need not replace them."""
    points = np.float32(centred(cloud))
    distances = KDTree(points).query(points, 17)[0][:, [2, 16]]
    usual, factor = int(0.9 * (len(cloud) - 1)), 1 + 1.5 * min(len(cloud) / 1024, 1) ** 0.5
    return (distances > np.partition(distances, usual, axis=0)[usual] * factor).any(axis=1)


def pooling(cloud):
    x, y, z = columns = cloud.T.copy()
    columns -= columns.mean(axis=1, keepdims=True)
    height, flat = (z - z.min()) / (np.ptp(z) or 1), x * x + y * y
    regions = [height <= 0.4, (height >= 0.3) & (height <= 0.7), height >= 0.6]
    for squares in (flat, flat + z * z):
        median = np.partition(squares, len(z) // 2)[len(z) // 2]
        regions += [squares <= median, squares >= median]
    rows = []
    for part in [columns, *(columns.compress(region, axis=1) for region in regions)]:
        part = part if part.size else columns
        mean = part.sum(axis=1) / part.shape[1]
        variance = abs(np.vecdot(part, part) / part.shape[1] - mean * mean)
        rows += [mean, np.sqrt(variance), part.max(axis=1), part.min(axis=1)]
    return np.concatenate(rows)


def pose_scaler(rows):
    """Fit and apply scikit-learn's scaler, with one scale for both halves of the columns."""
    scaler = StandardScaler().fit(rows)
    (between, within), mean = np.split(scaler.var_, 2), np.split(scaler.mean_, 2)[1]
    scale = np.sqrt(between + within + mean**2)
    scaler.scale_ = np.tile(np.where(scale, scale, 1), 2)
    return scaler.transform(rows)


def kernel_ridge(rows, labels, fitted):
    """Fit on one-hot labels, without probabilities, and give the function that predicts."""
    targets = (labels[:, None] == fitted.classes_).astype(rows.dtype)
    shares = targets.mean(axis=0)
    model = KernelRidge(alpha=fitted.alpha, kernel="rbf", gamma=fitted.gamma_)
    model.fit(rows, targets - shares)
    return lambda rows: fitted.classes_[(model.predict(rows) + shares).argmax(axis=1)]
