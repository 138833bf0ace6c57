"""Type aliases shared by the whole package."""

from typing import Any

from numpy.typing import NDArray

type Floats = NDArray[Any]
type Integers = NDArray[Any]
type Mask = NDArray[Any]
#: What users pass as ``X``: an array, a tensor, a lazy batch, or any sequence of clouds.
type BatchLike = Any
#: A 3-D array, or a list of 2-D ones.
type Batch = NDArray[Any] | list[NDArray[Any]]
