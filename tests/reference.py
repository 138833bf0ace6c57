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


def ball(points, centre, radius):
    offsets = points - centre
    return offsets[np.linalg.norm(offsets, axis=1) <= radius * (1 + 1e-9)]


def rank_radius(points, row, rank):
    lengths = np.linalg.norm(points - points[row], axis=1)
    return np.sort(lengths[lengths > 0])[:rank].max(initial=0)


def covariance_measures(offsets, radius):
    """Give every measure of one neighbourhood, or NaN for one that it leaves undefined."""
    mean, z = offsets.mean(axis=0), offsets[:, 2]
    values, vectors = np.linalg.eigh((offsets - mean).T @ (offsets - mean) / len(offsets))
    values = np.where(values > 1e-14 * values.sum(), values, 0)[::-1]
    vectors = [v * np.sign(v[abs(v) > 1e-5][-1]) for v in vectors.T[::-1]]
    (l1, l2, l3), (s1, s2, s3), shares = values, np.sqrt(values), values / values.sum()
    spread = values @ np.abs(vectors)
    measures = {
        f"{name}_{letter}": vector[axis]
        for name, vector in zip(["major", "middle", "normal"], vectors, strict=True)
        for axis, letter in enumerate("xyz")
    }
    measures |= {
        "verticality": 1 - abs(vectors[2][2]),
        "weighted_verticality": spread[2] / np.linalg.norm(spread),
        "off_plane": abs(mean @ vectors[2]),
    }
    directed = list(measures)
    measures |= {
        "linearity": (l1 - l2) / l1,
        "planarity": (l2 - l3) / l1,
        "sphericity": l3 / l1,
        "anisotropy": (l1 - l3) / l1,
        "root_linearity": (s1 - s2) / s1,
        "root_planarity": (s2 - s3) / s1,
        "scattering": s3 / s1,
        "curvature": s3 / (s1 + s2 + s3),
        "pca1": shares[0],
        "pca2": shares[1],
        "surface_variation": shares[2],
        "eigenentropy": -sum(share * np.log(share) for share in shares if share),
        "eigenvalue1": l1,
        "eigenvalue2": l2,
        "eigenvalue3": l3,
        "eigenvalue_sum": l1 + l2 + l3,
        "omnivariance": (l1 * l2 * l3) ** (1 / 3),
        "length": s1,
        "surface": (s1 * s2) ** 0.5,
        "volume": (s1 * s2 * s3) ** (1 / 3),
        "count": len(offsets),
        "radius": radius,
        "above_lowest": -z.min(),
        "below_highest": z.max(),
        "above_mean": -z.mean(),
        "height_range": np.ptp(z),
        "height_std": z.std(),
        "off_centre": np.hypot(*mean[:2]),
    }
    # Where eigenvalues tie, their vectors are anyone's choice.
    tied = -np.diff(shares).max() < 1e-6
    return {name: np.nan if tied and name in directed else v for name, v in measures.items()}


def height_above_ground(points, radius):
    """For clouds with no strays under the ground."""
    points = points - points.mean(axis=0)
    near = cdist(points[:, :2], points[:, :2]) <= radius * (1 + 1e-9)

    def above_opening(z):
        lowest = np.where(near, z, np.inf).min(axis=1)
        return z - np.where(near, lowest, -np.inf).max(axis=1)

    level = above_opening(points[:, 2])
    touched = np.unique(points[level == 0], axis=0)
    touched -= touched.mean(axis=0)
    slope = np.linalg.lstsq(touched[:, :2], touched[:, 2], rcond=1 / 64)[0]
    return np.minimum(level, above_opening(points[:, 2] - points[:, :2] @ slope))
