"""Working out how a text table is laid out, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ._contents import FileFault
from ._fields import UNITS, XYZ, matches

#: A whole line, or the end of one. A "#" that begins a cell, as in a hex colour, is data.
COMMENT = re.compile(r"""^[ \t"]*(?:#|//|%).*|[ \t]+(?:#|//)(?![\da-fA-F]{6}\b).*""", re.MULTILINE)
PLACEHOLDERS = ["nan", "NaN", "NAN", "-nan", "-nan(ind)", "NA", "N/A", "#N/A"]
# In order of trust, since the last two also occur within cells. A space stands for any gap.
_SEPARATORS = ";|\t, "
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|(?i:inf))")
_NUMERAL = re.compile(r"[-+]?[.,]?\d[-+\d.,eE' ]*")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Layout(NamedTuple):
    """Where a table's rows start, how they are written, and their columns' names if any."""

    start: int
    separator: str
    decimal: str
    width: int
    names: list[str] | None


def split(line: str, separator: str) -> list[str]:
    """Give the cells of a line."""
    line = line.replace("\t", " ").strip() if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark, or stands in for one."""
    return cell in PLACEHOLDERS or bool(_NUMBER.fullmatch(cell))


def _shape(line: str) -> tuple[str, int] | None:
    """Give the separator and the width of a line that could be a point."""
    for separator in _SEPARATORS:
        if separator in line.replace("\t", "\t "):
            cells = split(line, separator)
            if sum(map(is_number, cells)) >= 3:
                return separator, len(cells)
    return None


def _is_row(cells: list[str], width: int) -> bool:
    """Tell a point, even a damaged one, from a title or a header."""
    numeric = [is_number(cell) or bool(_NUMERAL.fullmatch(cell)) for cell in cells if cell]
    return sum(numeric) >= 2 and (all(numeric) or len(cells) == width)


def _decimal(rows: list[list[str]], separator: str) -> str:
    with_comma = [cell for row in rows for cell in row if "," in cell and is_number(cell)]
    if with_comma and separator != ";" and all(map(_THOUSANDS.fullmatch, with_comma)):
        raise FileFault(
            f"the comma in {with_comma[0]!r} could mark decimals or thousands. "
            "Pass decimal=',', or save it without thousands separators."
        )
    return "," if with_comma else "."


def _names(above: list[str], separator: str, width: int) -> list[str] | None:
    """Find the header among the lines above the rows. It may be written as a comment."""
    doubtful = None
    for line in reversed(above):
        words = UNITS.sub("", re.sub(r"^\s*(#|//|%)+\s*(\w+:\s)?", "", line))
        is_comment = bool(COMMENT.match(line))
        for mark in separator + _SEPARATORS:
            cells = split(words, mark)
            axes = [matches(axis, cells) for axis in XYZ]
            # A separator may end the header or the rows alone.
            if all(axes) and len(cells) in (width - 1, width + 1) and not cells[-1]:
                cells = [*cells, ""][:width]
            if all(axes) and len(cells) == width:
                return cells
            if any(cells) and not is_comment and doubtful is None:
                # Three columns can only be x, y and z, unless their names say otherwise.
                in_order = all(found in ([], cells[i : i + 1]) for i, found in enumerate(axes))
                fills = mark == separator and len(cells) == width and sum(map(bool, cells)) > 2
                if (all(axes) and mark == separator) or (fills and (width > 3 or not in_order)):
                    doubtful = line.strip()
    if doubtful:
        raise FileFault(
            f"the line {doubtful!r} looks like a header, but does not say which of the {width} "
            "columns are x, y and z. Name them all with columns=."
        )
    return None


def find_layout(lines: list[str], columns: Sequence[str] | None, decimal: str | None) -> Layout:
    """Give the layout that most of ``lines`` follow."""
    bare = [COMMENT.sub("", line) for line in lines]
    shapes = Counter(filter(None, map(_shape, reversed(bare))))
    if not shapes:
        raise FileFault(
            "it holds no points: none of its first lines has three numbers. "
            "Numbers must have no units or thousands separators."
        )
    separator, width = shapes.most_common(1)[0][0]
    rows = [split(line, separator) for line in bare]
    start = next(index for index, cells in enumerate(rows) if _is_row(cells, width))
    # pandas heads unnamed columns 0, 1, 2, ..., after a blank if it writes its index.
    counting = [str(index) for index in range(width)]
    has_fractions = any(re.search(r"\d[.,]\d", cell) for row in rows for cell in row)
    if rows[start] == ["", *counting[:-1]]:
        start, columns = start + 1, columns or ["", *XYZ, *counting[3:-1]]
    elif rows[start] == counting and has_fractions and separator != " ":
        start += 1
    names = list(columns) if columns else _names(lines[:start], separator, width)
    return Layout(start, separator, decimal or _decimal(rows[start:], separator), width, names)
