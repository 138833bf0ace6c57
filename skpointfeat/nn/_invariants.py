"""Channels that no rotation changes, for ODFNet-xyz."""

import numpy as np

from .._typing import Floats

# Axes whose spreads differ by less than about this, in mean radii, are blended.
_ALIKE = 0.02
_USUAL_SKEW = 0.05


def principal_channels(xyz: Floats) -> Floats:
    """Place centred points along their principal axes, without choosing signs or breaking ties.

    For each axis: the distance along it, that distance signed by the cloud's skew, and the spread.
    """
    variances, axes = np.linalg.eigh(xyz.T @ xyz / len(xyz))
    spreads, along = np.sqrt(np.maximum(variances, 0)), xyz @ axes
    blend = np.exp(-np.square((spreads - spreads[:, None]) / _ALIKE))
    blend /= blend.sum(axis=0)
    squares = np.square(along)
    skew = squares.sum(axis=1) @ along / len(xyz)
    signed = (along * skew) @ blend / np.sqrt(np.square(skew) @ blend + _USUAL_SKEW**2)
    return np.hstack([np.sqrt(squares @ blend), signed, np.broadcast_to(spreads, xyz.shape)])


def against_rays(normals: Floats, xyz: Floats) -> Floats:
    """Describe normals only by how they lie to the rays from the centroid."""
    along = np.einsum("ij,ij->i", normals, xyz)
    return np.column_stack([along, abs(along), np.linalg.norm(np.cross(normals, xyz), axis=1)])
