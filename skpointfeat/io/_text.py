"""Text tables: XYZ, PTS, TXT and CSV."""

import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from .._extras import import_extra
from ._contents import Contents, FileFault, require_all
from ._fields import COLOR, XYZ, by_name, by_position, find
from ._layout import COMMENT, PLACEHOLDERS, Layout, find_layout, is_number, split
from ._rows import open_text, refuse_cut_number

_FIRST_LINES = 1000
_BLOCK = 2**23
_SUMMARY = re.compile(r'(?im)^"?(grand )?(totals?|sum|mean|average)\b.*(?=\s*\Z)')
_PTS_COUNT = re.compile(r"\n[ \t]*+(\d++)[ \t]*+(?=\n)")
_PTS_COLUMNS = {4: ["intensity"], 7: ["intensity", *COLOR]}


def _axes(layout: Layout) -> list[int]:
    """Give the places of x, y and z."""
    if layout.names is None:
        return [0, 1, 2]
    places = by_name(layout.names, range(layout.width))
    return [places[find(axis, places)] for axis in XYZ]


def _parse(block: str, layout: Layout, axes: list[int]) -> list[Any]:
    """Give the columns of lines that each follow a line break, or raise ValueError."""
    pandas = import_extra("pandas", "io")
    spaced, places = layout.separator == " ", range(layout.width)
    # A row of zeros sets the width. A blank coordinate stays text, unlike a placeholder.
    frame = pandas.read_csv(
        io.BytesIO((layout.separator.join("0" * layout.width) + block).encode()),
        sep=r"\s+" if spaced else layout.separator,
        header=None,
        decimal=layout.decimal,
        skipinitialspace=True,
        keep_default_na=False,
        na_values={i: PLACEHOLDERS + [""] * (not spaced and i not in axes) for i in places},
        low_memory=False,
    )[1:]
    if spaced and (frame.iloc[:, -1] == "").any():
        raise ValueError("A row is too short.")
    frame = frame[(frame.iloc[:, axes] != "").any(axis=1)]
    columns = []
    for place, column in frame.items():
        if column.dtype.kind == "O" and place in axes:
            column = column.str.replace(layout.decimal, ".").astype(np.float64)
        is_text = column.dtype.kind == "O"
        if is_text and '"' in block:
            row = rf"\n(?:.*{re.escape(layout.separator)}){{{layout.width - 1}}}"
            if len(joined := column[column.str.contains(row, na=False)]):
                raise FileFault(f"an unclosed quote joins rows, at {joined.iloc[0][:200]!r}.")
        columns.append(
            np.strings.strip(column.fillna("").to_numpy(str)) if is_text else column.to_numpy()
        )
    return columns


def _blame(block: str, first_line: int, layout: Layout, axes: list[int]) -> None:
    """Name the first line that is not a point."""
    other_mark = "," if layout.decimal == "." else "."
    for number, line in enumerate(block.split("\n"), first_line):
        cells = split(line, layout.separator)
        if not any(cells):
            continue
        if len(cells) != layout.width:
            raise FileFault(
                f"line {number}, {line[:200]!r}, has {len(cells)} cells where others have "
                f"{layout.width}. It is truncated, or is not a point."
            )
        xyz = [cells[axis] for axis in axes]
        for cell in xyz * any(xyz):
            if not is_number(cell) or other_mark in cell:
                raise FileFault(
                    f"line {number}, {line[:200]!r}, has {cell!r} for a coordinate, which is not "
                    f"a number with decimal={layout.decimal!r}. If x, y and z are elsewhere, name "
                    "the columns with columns=."
                )


def read_text(path: Path, columns: Sequence[str] | None, decimal: str | None) -> Contents:
    """Read a table of points, a block of lines at a time."""
    is_pts = path.suffix.lower() == ".pts"
    with open_text(path) as file:
        first = list(islice(file, _FIRST_LINES))
        layout = find_layout([line.rstrip("\n") for line in first], columns, decimal)
        axes = _axes(layout)
        # In any table, a lone number just above the rows is their count.
        above = first[: layout.start][0 if is_pts else -1 :]
        counts = _PTS_COUNT.findall("\n" + "".join(above))
        blocks, line, block = [], layout.start, "".join(first[layout.start :])
        while block := block + file.read(_BLOCK) + file.readline():
            block = "\n" + block
            if any(mark in block for mark in "#/%"):
                block = COMMENT.sub("", block)
            if is_pts and (more := _PTS_COUNT.findall(block)):
                counts += more
                block = _PTS_COUNT.sub("\n", block)
            try:
                blocks.append(_parse(block, layout, axes))
            except ValueError:
                _blame(block, line, layout, axes)
                raise
            if summary := _SUMMARY.search(block, len(block) - 4096):
                raise FileFault(f"the line {summary[0]!r} looks like a summary. Remove it.")
            # pandas would fill in a last line that was cut short.
            line += block.count("\n") - 1
            _blame(block[block.rindex("\n") + 1 :], line + 1, layout, axes)
            block = ""
    refuse_cut_number(path)
    # Joining one column at a time frees the blocks as it goes.
    blocks = [parts for parts in blocks if len(parts[0])] or blocks
    table = [np.concatenate([parts.pop(0) for parts in blocks]) for _ in range(layout.width)]
    require_all(len(table[0]), sum(map(int, counts)), "points")
    if layout.names:
        return Contents(by_name(layout.names, table))
    if is_pts and layout.width in _PTS_COLUMNS:
        return Contents(by_name([*XYZ, *_PTS_COLUMNS[layout.width]], table))
    return Contents(by_position(table))
