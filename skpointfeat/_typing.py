"""Type aliases shared by the whole package."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
#: What users pass as ``X``.
BatchLike: TypeAlias = NDArray[Any] | Sequence[ArrayLike]
#: A 3-D array, or a list of 2-D ones.
Batch: TypeAlias = NDArray[Any] | list[NDArray[Any]]
