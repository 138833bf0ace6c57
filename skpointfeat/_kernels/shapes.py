"""What the choice of a pose measures on each cloud's points, on the CPU."""

from functools import reduce
from typing import Any

import numpy as np

from .._typing import Floats, Integers
from .axes import FLIPS, GENERIC, SKEW
from .buckets import new_room
from .columns import Columns, block_at, vectors_at
from .jit import inner, kernel
from .nearest import nearest_distances
from .simd import LANES, fma, repeat, total
from .threads import each

# Points searched at once; they stay in the cache.
_PART = 2**17


@inner
def _along(matrix: Floats, axis: int, point: tuple[Any, Any, Any]) -> Any:
    x, y, z = point
    return x * matrix[axis, 0] + y * matrix[axis, 1] + z * matrix[axis, 2]


@kernel
def _moments(columns: Columns, matrices: Floats, cubes: bool) -> Floats:
    """Give the mean products of the moved coordinates or, in the first row, their mean cubes."""
    out = np.empty((len(matrices), 3, 3))
    for cloud in range(len(out)):
        size = columns.sizes[cloud]
        xyz, matrix = block_at(columns.values, columns.starts[cloud], size), matrices[cloud]
        xx = yy = zz = xy = xz = yz = repeat(0.0)
        for at in range(0, size, LANES):
            point = vectors_at(xyz, at)
            x, y, z = _along(matrix, 0, point), _along(matrix, 1, point), _along(matrix, 2, point)
            if cubes:
                xx, xy, xz = fma(x * x, x, xx), fma(y * y, y, xy), fma(z * z, z, xz)
            else:
                xx, yy, zz = fma(x, x, xx), fma(y, y, yy), fma(z, z, zz)
                xy, xz, yz = fma(x, y, xy), fma(x, z, xz), fma(y, z, yz)
        own = out[cloud]
        own[0, 0], own[1, 1], own[2, 2] = total(xx) / size, total(yy) / size, total(zz) / size
        own[0, 1] = own[1, 0] = total(xy) / size
        own[0, 2] = own[2, 0] = total(xz) / size
        own[1, 2] = own[2, 1] = total(yz) / size
    return out


@kernel
def _move_part(xyz: Floats, start: int, count: int, matrix: Floats, moved: Floats) -> None:
    for axis in range(3):
        a, b, c = matrix[axis, 0], matrix[axis, 1], matrix[axis, 2]
        for i in range(count):
            at = np.uint64(start + i)
            moved[axis, i] = a * xyz[0, at] + b * xyz[1, at] + c * xyz[2, at]


@kernel
def move_to_rows(
    values: Floats, starts: Integers, matrices: Floats, cloud: int, out: Floats
) -> None:
    """Write one cloud of some ``Columns``, times its matrix, to the first columns of ``out``."""
    xyz, matrix = block_at(values, starts[cloud], len(out)), matrices[cloud]
    for i in range(len(out)):
        point = xyz[0, i], xyz[1, i], xyz[2, i]
        x, y, z = _along(matrix, 0, point), _along(matrix, 1, point), _along(matrix, 2, point)
        out[i, 0], out[i, 1], out[i, 2] = x, y, z


class CpuShapes:
    """``Shapes`` for centred clouds, which ``matrices`` take to radius 1."""

    def __init__(
        self, centred: Columns, n_threads: int, matrices: Floats, tolerances: Floats
    ) -> None:
        self._columns, self._matrices = centred, matrices
        self.tolerances, self._n_threads = tolerances, n_threads

    def _block(self, cloud: int) -> tuple[Floats, int]:
        size = int(self._columns.sizes[cloud])
        return block_at(self._columns.values, self._columns.starts[cloud], size), size

    def _points(self, cloud: int) -> Floats:
        """Give (3, n) points, for the rules that only symmetric shapes need."""
        xyz, size = self._block(cloud)
        return np.asarray(self._matrices[cloud] @ xyz[:, :size])

    def moments(self) -> Floats:
        return _moments(self._columns, self._matrices, False)

    def farthest(self, axes: Floats, first: int, stops: Integers) -> Floats:
        out = np.zeros((len(axes), 4))
        for cloud in np.flatnonzero(stops > first + 1).tolist():
            points = self._points(cloud)
            lengths = np.linalg.norm(axes[cloud, first : stops[cloud]] @ points, axis=0)
            far = points[:, lengths >= lengths.max() - self.tolerances[cloud]]
            out[cloud] = *far[:, np.argmax(GENERIC @ far)], lengths.max()
        return out

    def flip_scores(self, rule: int, axes: Floats, n_flips: int) -> Floats:
        if rule == SKEW:
            cubes = _moments(self._columns, axes @ self._matrices, True)[:, :1]
            return np.asarray((cubes * FLIPS[:n_flips]).sum(axis=2))
        leans = (FLIPS[:n_flips] * GENERIC @ own @ self._points(i) for i, own in enumerate(axes))
        return np.array([np.sin(4 * lean + 1).mean(axis=1) for lean in leans])

    def distance_fields(self, samples: Floats, axes: Floats) -> Floats:
        def field_of(cloud: int, matrix: Floats) -> Floats:
            xyz, size = self._block(cloud)

            def of_part(start: int) -> Floats:
                count = min(size - start, _PART)
                moved = np.zeros((3, count + LANES), np.float32)
                _move_part(xyz, start, count, matrix, moved)
                return nearest_distances(samples, moved, count, new_room(count, np.float32))

            return reduce(np.minimum, each(of_part, range(0, size, _PART), self._n_threads))

        return np.array([field_of(*pair) for pair in enumerate(axes @ self._matrices)])
