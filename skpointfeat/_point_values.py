"""What each point says about a shape: where it is, how its surface lies, and what is near it."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ._elm import ELMDistanceFieldEmbedder
from ._surface import RANKS, Surface
from ._typing import Floats

_NODES = np.array(list(product((-1, 0, 1), repeat=3)))
_STEPS = np.count_nonzero(_NODES, axis=1)
# A line is the same in both directions, so half of the axes and edges serve.
_LINES = _NODES[14:][_STEPS[14:] < 3]
_RAYS = _NODES[_STEPS % 2 == 1]
_REACHES = (0.1, 0.25, 0.6)

# A box that leaves out this share of the points at each end is not set by a stray.
_TRIMMED = 0.01
# The share of a patch's variance along a line at which it is half as likely to be the normal.
_THICKNESS = 0.05
# For each kind of value, its usual mean, and the scale that gives the kinds like weights.
_PLACE, _NORMAL, _FIELD = (1 / 27, 0.467), (0.173, 0.567), (0.51, 1.7)
_CONSTANT = 0.5


class Value(NamedTuple):
    """A per-point value. When the cloud turns, so does its direction."""

    kind: str
    direction: tuple[int, ...]

    def __str__(self) -> str:
        steps = zip(self.direction, "xyz", strict=True)
        return self.kind + "".join(f"{'+' if s > 0 else '-'}{axis}" for s, axis in steps if s)


#: In the order of ``values_of``.
VALUES = [
    *(Value("place", tuple(node)) for node in _NODES.tolist()),
    *(Value(f"normal{rank}", tuple(line)) for line in _LINES.tolist() for rank in RANKS),
    *(Value(f"field{reach}", tuple(ray)) for reach in _REACHES for ray in _RAYS.tolist()),
    Value("one", (0, 0, 0)),
]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


_ALONG_LINES = np.array([np.outer(line, line).ravel() for line in _unit(_LINES)]) / _THICKNESS


def field_sampler(backend: str) -> ELMDistanceFieldEmbedder:
    """Give an embedder that appends the distance field at the end of each ray, in its lengths."""
    shares = np.repeat(_REACHES, len(_RAYS)) / _REACHES[-1]
    sampler = ELMDistanceFieldEmbedder(radius=_REACHES[-1], radius_mode="absolute", backend=backend)
    sampler.sample_points_ = np.tile(_unit(_RAYS), (len(_REACHES), 1)) * shares[:, None]
    sampler.projection_, sampler.n_features_in_ = np.diag(1 / shares), 3
    return sampler


def _places(points: Floats) -> Floats:
    """Share each point among a 3 x 3 x 3 lattice. Its box is halfway from the cloud's to a cube."""
    skip = int(_TRIMMED * points.shape[1])
    low, high = np.sort(points)[:, [skip, -1 - skip]].T[..., None]
    half = np.sqrt((high - low) * (high - low).max()) / 2
    # The floor keeps the rounding in a flat cloud from filling the box.
    inside = np.clip((points - (low + high) / 2) / np.maximum(half, 0.01), -1, 1)
    x, y, z = np.maximum(1 - abs(inside[:, None] - [[-1], [0], [1]]), 0).astype(np.float32)
    return np.asarray((x[:, None, None] * y[:, None] * z).reshape(len(_NODES), -1))


def values_of(surface: Surface, field: Floats) -> list[Floats]:
    """Give the ``VALUES`` in (some values, points) parts, from ``field_sampler``'s columns."""
    n_points = len(field)
    spreads = (_ALONG_LINES @ surface.patches.reshape(9, -1)).astype(np.float32)
    kinds = _places(surface.points), 1 / (1 + spreads.reshape(-1, n_points)), field.T
    pairs = zip(kinds, (_PLACE, _NORMAL, _FIELD), strict=True)
    scaled = [(values - mean) / scale for values, (mean, scale) in pairs]
    return [*scaled, np.full((1, n_points), _CONSTANT, np.float32)]
