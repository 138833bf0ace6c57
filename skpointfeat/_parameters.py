"""Checks on estimators' parameters. Each error names the parameter and what it accepts."""

from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ._kernels.cuda.runtime import require_device

# The abstract types are slow to test for, and every call of an estimator checks its parameters.
_INTEGRAL, _REAL = int | Integral, int | float | Real


def require(valid: object, name: str, value: object, accepted: str) -> None:
    """Raise unless ``valid``."""
    if not valid:
        raise ValueError(f"{name} must be {accepted}, got {value!r}.")


def is_integer(value: Any, least: float = -np.inf) -> bool:
    """Tell whether ``value`` is an integer, not a bool, of at least ``least``."""
    return isinstance(value, _INTEGRAL) and not isinstance(value, bool) and int(value) >= least


def is_positive(value: Any) -> bool:
    """Tell whether ``value`` is a finite number above zero."""
    return isinstance(value, _REAL) and not isinstance(value, bool) and 0 < float(value) < np.inf


def is_among(value: Any, options: Collection[str | None]) -> bool:
    """Tell whether ``value`` is one of some names, whatever its type."""
    return (value is None or isinstance(value, str)) and value in options


def check_integer(name: str, value: Any, least: int, most: int | None = None) -> None:
    """Require an integer within bounds."""
    bounds = f"of at least {least}" if most is None else f"from {least} to {most}"
    valid = is_integer(value, least) and (most is None or value <= most)
    require(valid, name, value, f"an integer {bounds}")


def check_positive(name: str, value: Any) -> None:
    """Require a finite number above zero."""
    require(is_positive(value), name, value, "a positive number")


def check_flag(name: str, value: Any) -> None:
    """Require True or False."""
    require(isinstance(value, bool | np.bool_), name, value, "True or False")


def check_option(name: str, value: Any, options: Collection[str | None]) -> None:
    """Require one of some names."""
    if not is_among(value, options):
        require(False, name, value, f"one of {list(options)}")


def check_up_axis(value: Any) -> None:
    """Require the name of the vertical axis."""
    check_option("up_axis", value, ["x", "y", "z"])


def check_n_jobs(value: Any) -> None:
    """Require a number of threads, as scikit-learn counts them."""
    valid = value is None or (is_integer(value) and value != 0)
    require(valid, "n_jobs", value, "None or an integer other than 0")


def check_verbose(value: Any) -> None:
    """Require a flag or a level."""
    valid = isinstance(value, bool | np.bool_) or is_integer(value, 0)
    require(valid, "verbose", value, "True, False or a non-negative integer")


def check_seed(value: Any) -> None:
    """Require what scikit-learn accepts as ``random_state``."""
    valid = value is None or isinstance(value, np.random.RandomState) or is_integer(value, 0)
    require(valid, "random_state", value, "a non-negative integer, a RandomState or None")


def draw_seeds(random_state: Any, count: int) -> list[int]:
    """Turn a ``random_state`` into plain integer seeds."""
    return [int(seed) for seed in check_random_state(random_state).randint(2**31 - 1, size=count)]


def check_backend(value: Any) -> None:
    """Require a backend that can run here."""
    check_option("backend", value, ["cpu", "cupy"])
    if value == "cupy":
        require_device()


def one_or_more(name: str, value: Any, valid: Callable[[Any], bool], accepted: str) -> list[Any]:
    """Give a lone value or a sequence as a list, requiring each item to be ``valid``."""
    several = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
    items = list(value) if several else [value]
    distinct = items and all(map(valid, items)) and len(set(items)) == len(items)
    require(distinct, name, value, f"one or more {accepted}, with no repeats")
    return items


def some_of(name: str, value: Any, options: Collection[str]) -> list[str]:
    """Give one or more of some names as a list."""
    return one_or_more(name, value, lambda item: is_among(item, options), f"of {list(options)}")


def neighbour_ranks(value: Any) -> list[int]:
    """Give an ``n_neighbors`` of one or more ranks as a list."""
    return one_or_more("n_neighbors", value, lambda rank: is_integer(rank, 1), "positive integers")


def check_estimator(name: str, value: Any, method: str) -> None:
    """Require None, or an estimator that has ``method``."""
    valid = not isinstance(value, type) and hasattr(value, "fit") and hasattr(value, method)
    require(value is None or valid, name, value, f"None or an estimator with fit and {method}")


def as_number_array(value: Any, item_shape: tuple[int, ...]) -> Any:
    """Give ``value`` as a finite array of one or more items of a shape, or else None."""
    try:
        array = np.array(value, np.float64)
    except (TypeError, ValueError):
        return None
    return (
        array if array.shape[1:] == item_shape and array.size and np.isfinite(array).all() else None
    )
