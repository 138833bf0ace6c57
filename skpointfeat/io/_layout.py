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

# A hex colour, a spreadsheet's #DIV/0! or "wall #2" is a cell.
_HASH = r"#(?![\da-fA-F]{6}\b|[A-Z/0]+[!?]|N/A|(?<=[^\W\d] #)\d)"
#: A whole line, or the end of one.
COMMENT = re.compile(rf'(?m)(^[ \t"]*%|(^"?|[ \t])(//|{_HASH})).*')
PLACEHOLDERS = ["nan", "NaN", "NAN", "-nan", "-nan(ind)", "1.#QNAN", "-1.#IND", "NA", "N/A", "#N/A"]
# In order of trust, since the last two also occur within cells. A space stands for any gap.
_SEPARATORS = ";|\t, "
_VOTERS = 25
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|(?i:inf))")
_NUMERAL = re.compile(r"[-+]?[.,]?\d[-+\d.,eE' ]*")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_PAIRS = re.compile(r"([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)(?:, *|$)" * 3)
# Words in a column's name that point to an axis, though too weakly to be relied on.
_HINTS = [
    {"x", "px", "e", "lon", "long", "longitude"},
    {"y", "py", "n", "lat", "latitude"},
    {"z", "pz"},
]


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


def _is_header(cells: list[str]) -> bool:
    return all(matches(axis, cells) for axis in XYZ)


def _is_row(cells: list[str], width: int) -> bool:
    """Tell a point, even a damaged one, from a title or a header."""
    numeric = [is_number(cell) or bool(_NUMERAL.fullmatch(cell)) for cell in cells if cell]
    return sum(numeric) >= 2 and (all(numeric) or len(cells) == width) and not _is_header(cells)


def _has_split_decimals(lines: list[str], decimal: str | None) -> bool:
    """Tell whether the first six integers of each row are the two halves of x, y and z."""
    rows = [row for row in map(_PAIRS.match, lines) if row]
    if not rows or len(rows) < len(lines):
        return False
    columns = list(zip(*(row.groups() for row in rows), strict=True))
    wholes, parts = columns[::2], columns[1::2]
    padded = [any(re.match(r"-?0\d", cell) for cell in column) for column in columns]
    lengths = {len(cell) for column in parts for cell in column}
    is_color = lengths == {3} and max(parts[1] + parts[2]) <= "255"
    # Integers have no padding, gap or fixed length in every other column.
    return (
        decimal == ","
        or (not any(padded[::2]) and (padded[1] or (padded[3] and padded[5])))
        or ", " in lines[0][: rows[0].end(6)]
        or (
            len(lengths) == 1
            and not is_color
            and all(len(set(column) - {"1"}) > 1 for column in parts)  # Not flags.
            and lengths != {len(cell.lstrip("+-")) for column in wholes for cell in column}
        )
    )


def _refuse_numeric_title(line: str, row: list[str], later: list[list[str]]) -> None:
    """Refuse a first row of integers above rows that are padded to fixed decimals."""
    cells = [cell for other in later for cell in other[:3]]
    if (
        all(map(str.isdecimal, row))
        and all(re.search(r"\d[.,]\d", cell) for cell in cells)
        and any(re.search(r"[.,]\d+0$", cell) for cell in cells)
    ):
        raise FileFault(
            f"the line {line!r} lacks the decimals of the others, so it could be a title or a "
            "point. Put # before a title, or give a point its decimals."
        )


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


def _hints_at_another_order(cells: list[str]) -> bool:
    words = [set(re.findall("[a-z]+", cell.lower())) for cell in cells]
    return any(
        hint & words[place] and not _HINTS[place] & words[place]
        for place in range(3)
        for hint in _HINTS
    )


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
                misleads = _is_header(cells[:3]) and not in_order
            else:
                # Three columns can only be x, y and z, unless their names say otherwise.
                fills = len(cells) == len(row) and sum(map(bool, cells)) > 2
                misleads = all(axes) or (
                    fills and (len(row) > 3 or not in_order or _hints_at_another_order(cells))
                )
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
    first = list(islice(((i, row) for i, row in enumerate(rows) if _is_row(row, width)), _VOTERS))
    # One line of numbers above a header is a title.
    between = lines[first[0][0] : first[1][0]] if len(first) > 1 else []
    if any(_is_header(split(line, separator)) for line in between if not COMMENT.match(line)):
        del first[0]
    (start, row), later = first[0], [row for _, row in first[1:]]
    # pandas heads unnamed columns 0, 1, 2, ..., after a blank if it writes its index.
    counting = [str(index) for index in range(width)]
    if row == ["", *counting[:-1]]:
        start, columns = start + 1, columns or ["", *column_names(width - 1)]
    elif row == counting:
        start += any(re.search(r"\d[.,]\d", cell) for other in later for cell in other)
    else:
        _refuse_numeric_title(lines[start], row, later)
    is_named = columns or any(len(split(line, ",")) == width for line in lines[:start])
    if separator == "," and decimal != "." and not is_named:
        bare = (COMMENT.sub("", line).strip() for line in lines[start:])
        if _has_split_decimals([line for line in bare if line[-1:].isdigit()], decimal):
            raise FileFault(
                f"the commas in {lines[start]!r} seem to mark decimals as well as separate cells. "
                "Save it with semicolons, or pass decimal='.' if these are whole numbers."
            )
    names = list(columns) if columns else _names(lines[:start], separator, (row + counting)[:width])
    return Layout(start, separator, decimal or _decimal(lines[start:], separator), width, names)
