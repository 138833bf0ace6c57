"""Splitting polygons into triangles."""

import numpy as np

from .._typing import Floats, Integers
from ._contents import Polygons
from ._rows import runs


def area_vectors(vertices: Floats, triangles: Integers) -> Floats:
    """Give each triangle's normal, with a length of twice its area."""
    a, b, c = (vertices.take(corner, axis=0) for corner in triangles.T)
    return np.cross(b - a, c - a)


def _clip_ears(vertices: Floats, ring: list[int], normal: Floats) -> list[list[int]]:
    """Split a concave polygon, cutting off one corner at a time that covers no other."""
    across = np.cross(normal, np.eye(3)[abs(normal).argmin()])
    along = np.cross(normal, across) / np.linalg.norm(normal)
    flat = (vertices[ring] - vertices[ring[0]]) @ (across + 1j * along)
    triangles, at, tried = [], 0, 0
    while len(ring) > 2:
        at = (at + 1) % len(ring)
        ear = [at - 2, at - 1, at]
        corners = flat[ear, None]
        sides = ((corners[[1, 2, 0]] - corners).conj() * (flat - corners)).imag
        covered = (sides >= 0).all(axis=0) & (flat != corners).all(axis=0)
        tried += 1
        # A polygon that crosses itself may have no ear.
        if (sides[0, at] >= 0 and not covered.any()) or tried > len(ring):
            triangles.append([ring[corner] for corner in ear])
            del ring[at - 1]
            flat, tried = np.delete(flat, at - 1), 0
    return triangles


def triangulate(vertices: Floats, polygons: Polygons) -> tuple[Integers, Integers]:
    """Give triangles as rows of three vertex numbers, and the polygon that each came from."""
    corners, sizes = polygons
    if (sizes == 3).all():
        return corners.reshape(-1, 3), np.arange(len(sizes))
    starts, counts = np.cumsum(sizes) - sizes, np.maximum(sizes - 2, 0)
    faces, second = np.repeat(np.arange(len(sizes)), counts), runs(starts + 1, counts)
    triangles = corners[np.column_stack([starts[faces], second, second + 1])]
    # A fan that folds flat back on itself reaches outside its polygon.
    pieces = area_vectors(vertices, triangles)
    normals = np.column_stack([np.bincount(faces, part, len(sizes)) for part in pieces.T])
    lengths = np.linalg.norm(pieces, axis=1) * np.linalg.norm(normals, axis=1)[faces]
    for face in np.unique(faces[np.vecdot(pieces, normals[faces]) < -0.9 * lengths]):
        ring = corners[starts[face] :][: sizes[face]].tolist()
        first = np.searchsorted(faces, face)
        triangles[first : first + counts[face]] = _clip_ears(vertices, ring, normals[face])
    return triangles, faces
