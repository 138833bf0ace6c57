"""Part categories, which travel in a column of each cloud."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._errors import CloudError
from ._labels import sorted_if_possible
from ._point_labels import IGNORED
from ._typing import Batch, Integers


def categories_in(clouds: Batch, column: int) -> list[Any]:
    """Give each cloud's category, requiring it to be the same in all its rows."""
    categories = []
    for index, cloud in enumerate(clouds):
        least, most = float(cloud[:, column].min()), float(cloud[:, column].max())
        if least != most:
            raise CloudError(
                f"has values from {least:g} to {most:g} in its category column, {column}. "
                "A category is one number for the whole cloud. After a descriptor, count its "
                "column from the front.",
                index,
            )
        # Through float32, so that a category such as 0.1 is the same in either precision.
        categories.append(int(least) if least.is_integer() else float(np.float32(least)))
    return categories


def parts_seen(categories: Sequence[Any], codes: Sequence[Integers]) -> dict[Any, list[int]]:
    """Give the codes that occur in each category that has any."""
    parts: dict[Any, set[int]] = {}
    for category, own in zip(categories, codes, strict=True):
        parts.setdefault(category, set()).update(np.unique(own[own != IGNORED]).tolist())
    return {name: sorted(parts[name]) for name in sorted_if_possible(list(parts)) if parts[name]}
