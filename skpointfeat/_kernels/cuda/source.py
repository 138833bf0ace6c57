"""The kernels' source text, headed by the constants that it shares with the CPU's kernels."""

from importlib.resources import files
from typing import Any

import numpy as np

from .. import axes, cones, local, pivots, regions

#: The threads in a block that works together, and in one whose threads work alone.
BLOCK, GROUP = 256, 128
#: The most points in a leaf of a tree.
LEAF = 8
#: The samples that one thread measures.
SAMPLE_RUN = 16
#: The 2-byte entries in a cell's list, and the largest cloud whose lists mostly fit.
CELL_ENTRIES, MOST_LISTED_POINTS = 64, 2**15
#: The part of a table that one block projects or pools.
TILE_COLUMNS, TILE_ROWS = 32, 128
#: Up to this neighbour rank, a group's searches fit in shared memory.
SHARED_RANK = 32

# Each may use those before it.
_FILES = (
    "block batch local tree search places cells field projection neighbours pivots cones shapes "
    "pooling"
)
_CONSTANTS = [
    (globals(), "BLOCK GROUP SAMPLE_RUN TILE_COLUMNS TILE_ROWS SHARED_RANK"),
    (globals(), "CELL_ENTRIES MOST_LISTED_POINTS"),
    (vars(local), "TIE TIE_ROUNDINGS WIDEST_TIE"),
    (vars(pivots), "NO_PIVOT PIVOT_XY ALL_AXES Z_AXIS NO_AXIS VANISHED"),
    (vars(cones), "COSINE ACROSS EDGE EDGE_SAFETY WIDEST_EDGE"),
    (vars(axes), "SKEW GENERIC FLIPS"),
    (vars(regions), "BAND_STEP BAND_HEIGHT"),
]


def _declaration(name: str, value: Any) -> str:
    if np.ndim(value):
        numbers = ", ".join(map(repr, np.ravel(value).tolist()))
        return f"__constant__ double {name}[] = {{{numbers}}};"
    return f"constexpr auto {name} = {value!r};"


def cuda_source() -> str:
    """Give every kernel as one text. It includes nothing, so NVRTC needs no headers."""
    parts = [_declaration(name, own[name]) for own, names in _CONSTANTS for name in names.split()]
    for name in _FILES.split():
        parts += [f'#line 1 "{name}.cu"', (files(__package__) / f"{name}.cu").read_text("utf-8")]
    return "\n".join(parts)
