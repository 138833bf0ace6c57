"""Sampling the surface of a mesh."""

from typing import NamedTuple

import numpy as np

from .._typing import Floats, Integers
from ._contents import FileFault, Polygons
from ._triangles import area_vectors, triangulate

FEWEST_SAMPLES = 2048


class Samples(NamedTuple):
    """Points on a mesh: their polygon, its normal, and their weights on three vertices."""

    faces: Integers
    normals: Floats
    corners: Integers
    weights: Floats

    def blend(self, values: Floats) -> Floats:
        """Interpolate the vertices' values."""
        at = values[self.corners].astype(np.float64)
        # Differences keep a constant exact, and survey coordinates precise.
        return at[:, 0] + np.einsum("ij,ij->i", at - at[:, :1], self.weights)

    def nearest(self, values: Floats) -> Floats:
        """Take the value of the vertex that weighs most."""
        return values[np.choose(self.weights.argmax(axis=1), self.corners.T)]


def sample_surface(
    vertices: Floats, polygons: Polygons, count: int | None, random: np.random.Generator
) -> Samples:
    """Draw points uniformly by area."""
    corners = polygons.corners
    if not ((corners >= 0) & (corners < len(vertices))).all():
        raise FileFault(f"a face refers to a vertex that is not among its {len(vertices):,}.")
    triangles, faces = triangulate(vertices, Polygons(corners.astype(np.intp), polygons.sizes))
    normals = area_vectors(vertices, triangles)
    # An organised scan's mesh may join its NaN placeholders.
    areas = np.nan_to_num(np.linalg.norm(normals, axis=1), posinf=0)
    if not areas.any():
        raise FileFault("its faces have no area. To read its vertices, pass vertices=True.")
    count = count or max(len(triangles), FEWEST_SAMPLES)
    drawn = random.choice(len(triangles), count, p=areas / areas.sum())
    weights = random.dirichlet(np.ones(3), count)
    return Samples(faces[drawn], normals[drawn] / areas[drawn, None], triangles[drawn], weights)
