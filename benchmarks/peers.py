"""The descriptors as one would write them with pykdtree and NumPy, pgeof or jakteristics."""

import os

import jakteristics
import numpy as np
import pgeof
from pykdtree.kdtree import KDTree

# Small enough for the temporary arrays to stay in the cache.
QUERIES_AT_ONCE, POINTS_AT_ONCE = 2**17, 256


def elm(cloud, fitted, dtype):
    points = cloud - cloud.mean(axis=0)
    radius = fitted.radius
    if fitted.radius_mode == "relative":
        radius *= np.linalg.norm(points, axis=1).max()
    points = (points / radius).astype(dtype)
    samples, projection = fitted.sample_points_.astype(dtype), fitted.projection_.astype(dtype)
    tree, step = KDTree(points), QUERIES_AT_ONCE // len(samples)
    out = np.empty((len(points), projection.shape[1]), dtype)
    for start in range(0, len(points), step):
        queries = points[start : start + step, None] + samples
        field = tree.query(queries.reshape(-1, 3))[0].reshape(len(queries), -1)
        out[start : start + step] = field @ projection
    return out


def odf(cloud, fitted, dtype):
    """The default cones only, with no care for ties, copies or vanishing pivots."""
    points = (cloud - cloud.mean(axis=0)).astype(dtype)
    neighbours = KDTree(points).query(points, k=33)[1][:, 1:]
    directions, ranks = fitted.directions_.T.astype(dtype), np.array(fitted.n_neighbors, dtype)
    shares = (np.arange(32)[:, None] < ranks).astype(dtype) / ranks
    out = np.empty((len(points), 42, 2, 4), dtype)
    for start in range(0, len(points), POINTS_AT_ONCE):
        part = slice(start, start + POINTS_AT_ONCE)
        offsets = points[neighbours[part]] - points[part, None]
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
    lists = _neighbour_lists(cloud, max(ranks), search)
    if len(ranks) == 1:
        return pgeof.compute_features(cloud, *lists)
    scales = [rank + 1 for rank in ranks]
    return pgeof.compute_features_multiscale(cloud, *lists, scales).reshape(len(cloud), -1)


def pgeof_best(cloud):
    lists = _neighbour_lists(cloud, 100)
    return pgeof.compute_features_optimal(cloud, *lists, k_step=10, k_min_search=10)


def pgeof_by_radius(cloud, radius):
    measures = [pgeof.EFeatureID(number) for number in range(11)]
    return pgeof.compute_features_selected(cloud, radius, 50_000, measures)


def jakteristics_by_radius(cloud, radius):
    names, cores = jakteristics.FEATURE_NAMES[:11], len(os.sched_getaffinity(0))
    points = cloud.astype(np.float64)
    return jakteristics.compute_features(points, radius, num_threads=cores, feature_names=names)
