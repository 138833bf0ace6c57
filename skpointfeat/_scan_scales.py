"""The features that suit some scans, in those scans' own units."""

import numpy as np

from ._covariance import CovarianceFeatures
from ._kernels.ground import SPACING_RANK
from ._kernels.hashing import first_copies
from ._kernels.neighbours import typical_distances
from ._kernels.selection import spread_evenly
from ._kernels.tree import Tree

# None of these changes when a scan turns about z.
_MEASURES = (
    "root_linearity",
    "root_planarity",
    "scattering",
    "verticality",
    "major_z",
    "length",
    "count",
    "above_lowest",
    "below_highest",
    "above_mean",
    "height_std",
    "off_centre",
    "off_plane",
)
# In smallest radii.
_RADII, _GROUND_RADII = (1, 2, 4, 8, 16, 32), (1, 4, 16, 64)
_RESOLUTION = 5
_SAMPLE = 2**17
# A scan's tall things are at most this many smallest radii high.
_TALLEST = 100


def _tall_things(tree: Tree, side: float) -> float:
    """Give the height of the taller upright columns, without their highest and lowest points."""
    x, y, z = tree.xyz[:, spread_evenly(min(tree.size, _SAMPLE), tree.size)]
    column = first_copies(np.column_stack([np.floor(x / side), np.floor(y / side), 0 * z]))
    z, counts = z[np.lexsort([z, column])], np.unique(column, return_counts=True)[1]
    ends, trimmed = np.cumsum(counts), np.minimum(-(-counts // 20), (counts - 1) // 2)
    heights = z[ends - 1 - trimmed] - z[ends - counts + trimmed]
    return float(np.quantile(heights.repeat(counts), 0.9))


def smallest_radius(tree: Tree) -> float:
    """Give a radius that holds enough points, yet lets the largest take in whole objects."""
    (radius,) = typical_distances(tree, [SPACING_RANK])
    if radius == 0:
        return 0.0
    return max(radius, _tall_things(tree, _GROUND_RADII[-1] * radius) / _TALLEST)


def scan_features(radius: float) -> CovarianceFeatures:
    """Give the default features, from the smallest radius."""
    return CovarianceFeatures(
        radius=tuple(radius * step for step in _RADII),
        resolution=_RESOLUTION,
        measures=_MEASURES,
        ground_radius=tuple(radius * step for step in _GROUND_RADII),
    )
