"""Type aliases shared by the whole package."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
#: What users pass as ``X``: an array, a tensor, a lazy batch, or any sequence of clouds.
BatchLike: TypeAlias = Any
#: A 3-D array, or a list of 2-D ones.
Batch: TypeAlias = NDArray[Any] | list[NDArray[Any]]
