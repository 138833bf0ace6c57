"""What each point says about a shape: where it is, how its surface lies, and what is near it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ._ball import unit_vectors
from ._elm import ELMDistanceFieldEmbedder
from ._kernels.eigen import decompose
from ._kernels.lattice import sum_along
from ._surface import RANKS, Surface
from ._typing import Floats

_NODES = np.array(list(product((-1, 0, 1), repeat=3)))
_STEPS = np.count_nonzero(_NODES, axis=1)
_AXES, _NOWHERE = np.eye(3, dtype=int), np.zeros((1, 3), int)
_SIDES = np.vstack([_AXES, -_AXES])
# A line is the same in both directions, so half of the axes and diagonals serve.
_LINES = _NODES[14:][_STEPS[14:] < 3]
_RAYS = _NODES[_STEPS % 2 == 1]
_REACHES = (0.1, 0.25, 0.6)
_HALF_CELLS, _SHELLS = 6, 5

# A box that leaves out this share of the points at each end is not set by a stray.
_TRIMMED = 0.002
# Rounding or noise in a flat cloud must not be stretched to fill the box.
_THINNEST = 0.01
# How sharply the farthest point in a line outweighs the rest.
_SHARPNESS = 8.0
# The share of a patch's variance along a line at which it is half as likely to be the normal.
_THICKNESS = 0.05
_CONSTANT = 0.5


class Value(NamedTuple):
    """A per-point value. When the cloud turns, so does its direction."""

    label: str
    direction: tuple[int, ...]

    def __str__(self) -> str:
        steps = zip(self.direction, "xyz", strict=True)
        return self.label + "".join(f"{'+' if s > 0 else '-'}{axis}" for s, axis in steps if s)


def _values(labels: Iterable[str], directions: Any) -> list[Value]:
    return [Value(label, tuple(way)) for label in labels for way in directions.tolist()]


class _Measured(NamedTuple):
    surface: Surface
    #: (3, n) coordinates from -1 to 1 across the bounding box, and the box's half sides.
    boxed: Floats
    half_sides: Floats
    field: Any


def _hats(places: Floats, nodes: Any) -> Floats:
    """Share each place between the two nearest whole numbers, along a new first axis."""
    gaps = places.astype(np.float32) - np.array(nodes, np.float32)[:, None, None]
    return np.asarray(np.maximum(1 - np.abs(gaps, out=gaps), 0, out=gaps))


def _slabs(cloud: _Measured) -> Floats:
    nodes = [0, *(sign * step for step in range(1, _HALF_CELLS + 1) for sign in (1, -1))]
    return _hats(cloud.boxed * _HALF_CELLS, nodes)


def _depths(cloud: _Measured) -> Floats:
    """Give how many points are in line on each axis, and how far ahead and behind they reach."""
    ahead = np.exp(_SHARPNESS * cloud.boxed)
    weights = np.stack([np.ones_like(ahead), ahead, 1 / ahead], axis=1)
    sum_along(
        (cloud.boxed + 1) * _HALF_CELLS, 2 * _HALF_CELLS, weights, sums := np.empty_like(weights)
    )
    counts, *sides = (sums / weights).astype(np.float32).swapaxes(0, 1)
    crowding = np.log(counts * ((2 * _HALF_CELLS) ** 2 / counts.shape[1])) / 4 + 0.37
    return np.vstack([crowding, *np.sqrt(np.log1p(sides / counts) / (2 * _SHARPNESS))])


_ALONG_LINES = (
    np.array([np.outer(line, line).ravel() for line in unit_vectors(_LINES)]) / _THICKNESS
)


def _normals(cloud: _Measured) -> Floats:
    return np.asarray(1 / (1 + (_ALONG_LINES @ cloud.surface.patches).astype(np.float32)))


def _edges(cloud: _Measured) -> Floats:
    return np.maximum([cloud.surface.leans, -cloud.surface.leans], 0, dtype=np.float32)


def _corners(cloud: _Measured) -> Floats:
    """Share each point among a 3 x 3 x 3 lattice. Its box is halfway from the cloud's to a cube."""
    places = cloud.boxed * np.sqrt(cloud.half_sides / cloud.half_sides.max())
    x, y, z = _hats(places, [-1, 0, 1]).swapaxes(0, 1)
    return np.asarray(x[:, None, None] * y[:, None] * z)


def _shells(cloud: _Measured) -> Floats:
    radii = np.linalg.norm(cloud.surface.points, axis=0, keepdims=True)
    return _hats(radii * (_SHELLS - 1), range(_SHELLS))


def _bends(cloud: _Measured) -> Floats:
    """Give how thick and how long each patch is, and how squarely it faces the centroid."""
    points, parts = cloud.surface.points, []
    outward = points / (np.linalg.norm(points, axis=0) + 0.02)
    for patches in cloud.surface.patches:
        shares = decompose(patches[[0, 4, 8, 1, 2, 5]])[1]
        spread = np.einsum("in,ijn,jn->n", outward, patches.reshape(3, 3, -1), outward)
        parts += [np.sqrt(3 * shares[2]), shares[0] - shares[1], 1 / (1 + spread / _THICKNESS)]
    return np.array(parts)


class Measure(NamedTuple):
    """A family of per-point values."""

    values: list[Value]
    compute: Callable[[_Measured], Floats]
    #: Their usual mean, and their weight beside other families.
    mean: float
    weight: float


_SLABS = _values(["slab0"], _AXES) + _values((f"slab{i + 1}" for i in range(_HALF_CELLS)), _SIDES)
_BENDS = [f"{name}{rank}" for rank in RANKS for name in ("thick", "long", "facing")]
MEASURES = {
    "slab": Measure(_SLABS, _slabs, 1 / 13, 0.7),
    "depth": Measure(_values(["crowd"], _AXES) + _values(["depth"], _SIDES), _depths, 0.47, 1.0),
    "normal": Measure(_values((f"normal{rank}" for rank in RANKS), _LINES), _normals, 0.173, 1.8),
    "edge": Measure(_values(["edge"], _SIDES), _edges, 0.06, 2.0),
    "field": Measure(
        _values((f"field{r}" for r in _REACHES), _RAYS), lambda cloud: cloud.field.T, 0.51, 0.7
    ),
    "corner": Measure(_values(["corner"], _NODES), _corners, 1 / 27, 1.6),
    "shell": Measure(_values((f"shell{i}" for i in range(_SHELLS)), _NOWHERE), _shells, 0.2, 0.7),
    "bend": Measure(_values(_BENDS, _NOWHERE), _bends, 0.35, 0.8),
}


def field_sampler(backend: str) -> ELMDistanceFieldEmbedder:
    """Give an embedder that appends the distance field at the end of each ray, in its lengths."""
    shares = np.repeat(_REACHES, len(_RAYS)) / _REACHES[-1]
    sampler = ELMDistanceFieldEmbedder(radius=_REACHES[-1], radius_mode="absolute", backend=backend)
    sampler.sample_points_ = np.tile(unit_vectors(_RAYS), (len(_REACHES), 1)) * shares[:, None]
    sampler.projection_, sampler.n_features_in_ = np.diag(1 / shares), 3
    return sampler


def values_in(measures: Sequence[str]) -> list[Value]:
    """List what ``measure`` gives. With the constant at the end, products include the means."""
    return [v for name in measures for v in MEASURES[name].values] + _values(["one"], _NOWHERE)


def measure(surface: Surface, field: Floats | None, measures: Sequence[str]) -> list[Floats]:
    """Give the values in (some values, points) parts. ``field`` is from ``field_sampler``."""
    n_points = surface.points.shape[1]
    skip = int(_TRIMMED * n_points)
    low, high = np.sort(surface.points)[:, [skip, -1 - skip]].T[..., None]
    half_sides = np.maximum((high - low) / 2, _THINNEST)
    boxed = np.clip((surface.points - (low + high) / 2) / half_sides, -1, 1)
    cloud, parts = _Measured(surface, boxed, half_sides, field), []
    for _, compute, mean, weight in (MEASURES[name] for name in measures):
        parts.append((compute(cloud).reshape(-1, n_points) - mean) * weight)
    return [*parts, np.full((1, n_points), _CONSTANT, np.float32)]
