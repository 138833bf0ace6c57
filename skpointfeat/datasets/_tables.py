"""Text files with a known number of columns."""

from io import BytesIO

import numpy as np

from .._typing import Floats


def parse_table(text: bytes, n_columns: int, origin: object) -> Floats:
    """Give the rows of ``text``. An error names its ``origin``."""
    if not text.strip():
        raise ValueError(f"{origin} is empty.")
    try:
        return np.loadtxt(BytesIO(text), [("row", np.float32, n_columns)], ndmin=1)["row"]
    except ValueError as error:
        raise ValueError(f"{origin} needs {n_columns} numbers in each line: {error}") from error
