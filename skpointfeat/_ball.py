"""Evenly spread points in the unit ball, and on its surface."""

from itertools import product

import numpy as np

from ._typing import Floats

# Powers of the root of x^4 = x + 1 step through the cube more evenly than other numbers.
_STEP = 1.2207440846057596 ** -np.arange(1.0, 4.0)


def ball_points(count: int, shift: Floats | float) -> Floats:
    """Map a Kronecker sequence that starts at ``shift`` into the ball, keeping volumes."""
    volume, height, turn = ((np.arange(count)[:, None] * _STEP + shift) % 1).T
    z = 2 * height - 1
    ring, angle = np.sqrt(1 - z * z), 2 * np.pi * turn
    return np.cbrt(volume)[:, None] * np.column_stack(
        [ring * np.cos(angle), ring * np.sin(angle), z]
    )


def unit_vectors(vectors: Floats) -> Floats:
    """Scale (n, 3) vectors to length 1."""
    return np.asarray(vectors / np.hypot.reduce(vectors, axis=1, keepdims=True))


def icosphere(count: int) -> Floats:
    """Give the vertices of an icosahedron, with its edges halved until there are ``count``."""
    golden = (1 + np.sqrt(5)) / 2
    corners = [(0, a, b * golden) for a, b in product((1, -1), repeat=2)]
    vertices = unit_vectors(np.vstack([np.roll(corners, shift, axis=1) for shift in range(3)]))
    while len(vertices) < count:
        # A triangulated sphere has 3v - 6 edges, and here they join the closest pairs.
        first, second = np.triu_indices(len(vertices), 1)
        closeness = np.sum(vertices[first] * vertices[second], axis=1)
        edges = np.sort(np.argsort(-closeness)[: 3 * len(vertices) - 6])
        vertices = np.vstack(
            [vertices, unit_vectors(vertices[first[edges]] + vertices[second[edges]])]
        )
    return vertices
