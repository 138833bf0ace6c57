"""The formulas, written plainly in float64. Nothing here uses the package."""

import numpy as np
from scipy.spatial.distance import cdist


def elm_radius(points, radius, mode, n_neighbors):
    if mode == "absolute":
        return radius
    if mode == "relative":
        return radius * np.linalg.norm(points - points.mean(axis=0), axis=1).max()
    others = [np.sort(row[row > 0]) for row in cdist(points, points)]
    return np.mean([row[:n_neighbors][-1] for row in others])


def hidden_layer(samples, weights, slope=0.0):
    linear = np.column_stack([samples, np.full(len(samples), samples.std())]) @ weights.T
    return np.where(linear > 0, linear, slope * linear)


def elm_weights(points, samples, weights, radius, slope=0.0, rows=slice(None)):
    hidden = hidden_layer(samples, weights, slope)
    field = [cdist(radius * samples, points - p).min(axis=1) / radius for p in points[rows]]
    inverse = np.linalg.inv(samples.var() * np.eye(len(weights)) + hidden.T @ hidden)
    return np.array(field) @ hidden @ inverse


def cone_frame(pivot, to_centroid, mean_offset):
    if pivot is None:
        return np.eye(3)
    if pivot == "xy":
        x, z = mean_offset * [1, 1, 0], np.array([0.0, 0, 1])
    else:
        x, z = np.cross(to_centroid, mean_offset), to_centroid
    x, z = x / np.linalg.norm(x), z / np.linalg.norm(z)
    return np.array([x, np.cross(z, x), z])


def neighbourhoods(points, row, ranks):
    """Give each rank's offsets, and whether some distance nearly ties without tying."""
    offsets = points - points[row]
    offsets = offsets[offsets.any(axis=1)]
    lengths = np.linalg.norm(offsets, axis=1)
    excess = [lengths / np.sort(lengths)[:rank][-1] - 1 for rank in ranks]
    doubtful = any(((share > 1e-12) & (share < 1e-6)).any() for share in excess)
    return [offsets[share <= 1e-12] for share in excess], doubtful


def cone_cosines(offsets, directions):
    return directions @ (offsets / np.linalg.norm(offsets, axis=1, keepdims=True)).T


def cone_shares(points, directions, half_angles, ranks, pivot, rows=None, edge=2e-6):
    """Give the shares, with NaN where a neighbour is within ``edge`` of a cone's edge."""
    rows = range(len(points)) if rows is None else rows
    shares = np.empty((len(rows), len(directions), len(half_angles), len(ranks)))
    for i, row in enumerate(rows):
        scales, doubtful = neighbourhoods(points, row, ranks)
        mean_offset = scales[np.argmax(ranks)].mean(axis=0)
        frame = cone_frame(pivot, points.mean(axis=0) - points[row], mean_offset)
        for s, offsets in enumerate(scales):
            for a, angle in enumerate(half_angles):
                inside_by = cone_cosines(offsets @ frame.T, directions) - np.cos(np.radians(angle))
                unsure = doubtful | (np.abs(inside_by) < edge).any(axis=1)
                shares[i, :, a, s] = np.where(unsure, np.nan, (inside_by > 1e-12).mean(axis=1))
    return shares.reshape(len(rows), -1)


def farthest_points(points, count):
    chosen = [np.linalg.norm(points - points.mean(axis=0), axis=1).argmax()]
    while len(chosen) < count:
        chosen.append(cdist(points, points[chosen]).min(axis=1).argmax())
    return np.sort(chosen)


def pooled(cloud):
    """Give {name: value} for every region, statistic and column number."""
    cloud = np.column_stack([cloud[:, :3] - cloud[:, :3].mean(axis=0), cloud[:, 3:]])
    height = (cloud[:, 2] - cloud[:, 2].min()) / np.ptp(cloud[:, 2])
    flat, full = np.linalg.norm(cloud[:, :2], axis=1), np.linalg.norm(cloud[:, :3], axis=1)
    regions = {
        "all": height >= 0,
        "bottom": height <= 0.4,
        "middle": (height >= 0.3) & (height <= 0.7),
        "top": height >= 0.6,
        "inner": flat <= np.median(flat),
        "outer": flat >= np.median(flat),
        "core": full <= np.median(full),
        "shell": full >= np.median(full),
    }
    return {
        (region, statistic): getattr(np, statistic)(cloud[members], axis=0)
        for region, members in regions.items()
        for statistic in ("mean", "std", "max", "min")
    }
