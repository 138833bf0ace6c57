"""Coordinates about a local origin, and how much rounding they carry."""

from typing import NamedTuple

import numpy as np

from .._typing import Floats, Integers
from .jit import inner, kernel
from .selection import new_keys, select

EPS64 = float(np.finfo(np.float64).eps)
#: Lengths that differ by less than this share are equal, however exact the input is.
TIE = 2.0**-22
#: Coarse input widens that to so many roundings, up to this share.
TIE_ROUNDINGS, WIDEST_TIE = 3.0, 2.0**-7
# A loop that can stop at any value is not vectorised.
_CHECKED_AT_ONCE = 256


class Local(NamedTuple):
    """A cloud's coordinates, each good to ``eps * (abs(value) + offset)``."""

    #: (n, 3) float64, relative to ``origin``.
    points: Floats
    origin: Floats
    eps: float
    offset: float


@kernel
def _subtract_median(points: Floats, key: Floats, order: Integers) -> Floats:
    origin = np.empty(3)
    for axis in range(3):
        for i in range(len(points)):
            key[i] = points[i, axis]
        middle = origin[axis] = select(key, order, len(key), len(key) // 2)
        for i in range(len(points)):
            points[i, axis] -= middle
    return origin


@kernel
def decimal_steps(largest: float, eps: float, offset: float) -> float:
    """Give the steps in a unit of the finest decimals that coordinates could hold, or 0."""
    largest = max(largest, 1e-100)
    per_unit = 10.0 ** -np.ceil(np.log10(16 * eps * (largest + offset)))
    return per_unit if per_unit * largest >= 16 else 0.0


@kernel
def largest_magnitude(values: Floats) -> float:
    """Give the greatest absolute value in a flat array, or NaN if there is one."""
    # Bit patterns order as magnitudes do, with NaN last, and their maximum is vectorised.
    largest = 0
    for i in range(len(values)):
        largest = max(largest, int(np.float64(abs(values[i])).view(np.int64)))
    return float(np.int64(largest).view(np.float64))


@kernel
def snap_to_decimals(values: Floats, eps: float, offset: float) -> bool:
    """Round to decimals, if that moves no coordinate by more than its own rounding."""
    per_unit = decimal_steps(largest_magnitude(values), eps, offset)
    if per_unit == 0:
        return False
    for start in range(0, len(values), _CHECKED_AT_ONCE):
        moved = 0
        for i in range(np.uint64(start), np.uint64(min(start + _CHECKED_AT_ONCE, len(values)))):
            error = abs(np.rint(values[i] * per_unit) / per_unit - values[i])
            moved += error > eps * (abs(values[i]) + 2 * offset)
        if moved:
            return False
    for i in range(len(values)):
        values[i] = np.rint(values[i] * per_unit) / per_unit
    return True


def localise(cloud: Floats) -> Local:
    """Move a cloud's coordinates to their median, which a far outlier does not shift.

    Scanners store decimals, which binary floats round differently at each position.
    Recovering them makes a scan's features the same wherever it stands.
    """
    points = np.array(cloud[:, :3], np.float64, order="C")
    origin = _subtract_median(points, *new_keys(len(points)))
    eps, offset = float(np.finfo(cloud.dtype).eps), max(map(abs, origin.tolist()))
    if snap_to_decimals(points.reshape(-1), eps, offset):
        eps, offset = EPS64, 0.0
    return Local(points, origin, eps, offset)


@kernel
def tie_tolerance(length: float, noise: float) -> float:
    """Give how far apart two lengths may be and still be equal.

    The cap keeps coordinates that rounding has ruined from tying everything.
    """
    return max(TIE * length, min(TIE_ROUNDINGS * noise, WIDEST_TIE * length))


#: The same for kernels, where it also takes vectors.
tie_width = inner(tie_tolerance.py_func)  # type: ignore[attr-defined]


class Centred(NamedTuple):
    """A cloud's coordinates about their centroid."""

    points: Floats
    centroid: Floats
    #: The greatest distance from the centroid.
    radius: float
    #: Lengths closer than this are equal.
    tolerance: float


@kernel
def mean_and_radius(points: Floats) -> tuple[Floats, float]:
    """Give the mean of (n, 3) points and the greatest distance from it."""
    x = y = z = squared = 0.0
    for i in range(len(points)):
        x, y, z = x + points[i, 0], y + points[i, 1], z + points[i, 2]
    x, y, z = x / len(points), y / len(points), z / len(points)
    for i in range(len(points)):
        dx, dy, dz = points[i, 0] - x, points[i, 1] - y, points[i, 2] - z
        squared = max(squared, dx * dx + dy * dy + dz * dz)
    mean = np.empty(3)
    mean[0], mean[1], mean[2] = x, y, z
    return mean, np.sqrt(squared)


def cloud_tolerance(radius: float, eps: float, offset: float) -> float:
    """Give how far apart any two lengths in a cloud may be and still be equal."""
    return tie_tolerance(radius, eps * (radius + offset))


def centre(cloud: Floats) -> Centred:
    """Move a cloud's coordinates to their centroid, in float64."""
    points, origin, eps, offset = localise(cloud)
    mean, radius = mean_and_radius(points)
    points -= mean
    return Centred(points, origin + mean, radius, cloud_tolerance(radius, eps, offset))
