"""Working out how a text table is laid out, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from .._validation import column_names
from ._contents import FileFault
from ._fields import UNITS, XYZ, matches

#: A whole line, or the end of one. A hex colour or a spreadsheet's #DIV/0! is a cell.
COMMENT = re.compile(r'(?m)(^[ \t"]*%|(^"?|[ \t])(//|#(?![\da-fA-F]{6}\b|[A-Z/0]+[!?]|N/A))).*')
PLACEHOLDERS = ["nan", "NaN", "NAN", "-nan", "-nan(ind)", "NA", "N/A", "#N/A"]
# In order of trust, since the last two also occur within cells. A space stands for any gap.
_SEPARATORS = ";|\t, "
_VOTERS = 25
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
            is_padding = separator == "\t" and not all(cells[:3])
            if sum(map(is_number, cells)) >= 3 and not is_padding:
                return separator, len(cells)
    return None


def _is_row(cells: list[str], width: int) -> bool:
    """Tell a point, even a damaged one, from a title or a header."""
    numeric = [is_number(cell) or bool(_NUMERAL.fullmatch(cell)) for cell in cells if cell]
    is_header = all(matches(axis, cells) for axis in XYZ)
    return sum(numeric) >= 2 and (all(numeric) or len(cells) == width) and not is_header


def _decimal(lines: list[str], separator: str) -> str:
    sign = '"' if separator == "," else ","
    rows = (split(COMMENT.sub("", line), separator) for line in lines if sign in line)
    found = (cell for row in rows for cell in row if "," in cell and is_number(cell))
    with_comma = list(islice(found, 3 * _VOTERS))
    if with_comma and separator != ";" and all(map(_THOUSANDS.fullmatch, with_comma)):
        raise FileFault(
            f"the comma in {with_comma[0]!r} could mark decimals or thousands. "
            "Pass decimal=',', or save it without thousands separators."
        )
    return "," if with_comma else "."


def _names(above: list[str], separator: str, row: list[str]) -> list[str] | None:
    """Find the header among the lines above the first row. It may be written as a comment."""
    doubtful = []
    for line in reversed(above):
        words = UNITS.sub("", re.sub(r"^\s*(#|//|%)+\s*(\w+:\s)?", "", line))
        for mark in dict.fromkeys(separator + _SEPARATORS):
            cells = split(words, mark)
            axes = [matches(axis, cells) for axis in XYZ]
            # A separator may end the header alone, or the rows alone.
            spare = cells[len(row) :] + row[len(cells) :]
            if all(axes) and not any(spare):
                return (cells + spare)[: len(row)]
            in_order = all(found in ([], cells[i : i + 1]) for i, found in enumerate(axes))
            if COMMENT.match(line):
                misleads = all(matches(axis, cells[:3]) for axis in XYZ) and not in_order
            else:
                # Three columns can only be x, y and z, unless their names say otherwise.
                fills = len(cells) == len(row) and sum(map(bool, cells)) > 2
                misleads = all(axes) or (fills and (len(row) > 3 or not in_order))
            doubtful += [line.strip()] * (misleads and mark == separator)
    if doubtful:
        raise FileFault(
            f"the line {doubtful[0]!r} looks like a header, but does not say which of the "
            f"{len(row)} columns are x, y and z. Name them all with columns=."
        )
    return None


def find_layout(lines: list[str], columns: Sequence[str] | None, decimal: str | None) -> Layout:
    """Give the layout that most of the first rows in ``lines`` follow."""
    shapes = list(islice(filter(None, (_shape(COMMENT.sub("", line)) for line in lines)), _VOTERS))
    if not shapes:
        raise FileFault(
            "it holds no points: none of its first lines has three numbers. "
            "Numbers must have no units or thousands separators."
        )
    separator, width = Counter(reversed(shapes)).most_common(1)[0][0]
    rows = (split(COMMENT.sub("", line), separator) for line in lines)
    start, row = next((index, row) for index, row in enumerate(rows) if _is_row(row, width))
    # pandas heads unnamed columns 0, 1, 2, ..., after a blank if it writes its index.
    counting = [str(index) for index in range(width)]
    if row == ["", *counting[:-1]]:
        start, columns = start + 1, columns or ["", *column_names(width - 1)]
    elif row == counting and separator != " ":
        start += any(re.search(r"\d[.,]\d", cell) for later in rows for cell in later)
    names = list(columns) if columns else _names(lines[:start], separator, (row + counting)[:width])
    return Layout(start, separator, decimal or _decimal(lines[start:], separator), width, names)
