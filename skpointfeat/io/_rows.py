"""Rows of numbers in the text forms of PLY, OFF, OBJ and PCD."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from .._typing import Floats, Integers
from ._contents import FileFault, require_all

COMMENT = re.compile("#.*")
_NUMBERS = re.compile(r"v?[-+\d\s.,;|eE]{5,}")
_LAST_DECIMALS = re.compile(r"(\.\d*([eE][-+]?\d*)?)?$")


def open_text(path: Path) -> TextIO:
    """Open a text file. Only its numbers matter, so the encoding of its words does not."""
    with path.open("rb") as file:
        wide = file.read(2) in (b"\xff\xfe", b"\xfe\xff")
    return path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace")


def filled(lines: Iterable[str]) -> Iterator[str]:
    """Pass over blank lines and comments."""
    return filter(re.compile(r"\s*[^#\s]").match, lines)


def table(lines: Iterator[str], count: int) -> Floats:
    """Read ``count`` equal rows. Text is float64, since it may outdo its declared type."""
    first = list(islice(lines, min(count, 1)))
    if not first:
        require_all(0, count, "points")
        raise FileFault("it holds no points.")
    rows = np.loadtxt(chain(first, islice(lines, count - 1)), ndmin=2)
    require_all(len(rows), count, "points")
    return rows


def ragged(lines: Iterable[str], count: int) -> tuple[Floats, Integers, Integers]:
    """Read ``count`` rows of any lengths, giving all values and where rows start and end."""
    rows = COMMENT.sub("", "".join(islice(lines, count))).splitlines()
    require_all(len(rows), count, "faces")
    widths = np.fromiter(map(len, map(str.split, rows)), np.intp, count)
    ends = np.cumsum(widths)
    return np.fromstring(" ".join(rows), sep=" ").reshape(widths.sum()), ends - widths, ends


def runs(starts: Integers, sizes: Integers, step: int = 1) -> Integers:
    """Join the ranges that begin at ``starts`` and have ``sizes`` items."""
    before = np.cumsum(sizes) - sizes
    return np.repeat(starts - step * before, sizes) + step * np.arange(sizes.sum())


def refuse_more(rest: Iterable[str]) -> None:
    """Refuse a file that goes on after all that its header promises."""
    if any(filled(rest)):
        raise FileFault("it holds more than its header declares. Correct the header's counts.")


def refuse_more_bytes(rest: bytes) -> None:
    """Refuse binary data that goes on with more than padding."""
    refuse_more([rest.strip(b"\0").decode("latin-1").replace("#", "?")])


def refuse_cut_number(path: Path) -> None:
    """Refuse a file that stops short of the fixed decimals that its other lines end with."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4096, 0))
        tail = file.read().decode("latin-1")
    if tail[-1].isspace():
        return
    lines = (tail.replace(",", ".") if ";" in tail else tail).splitlines()[1:]
    rows = [line.rstrip() for line in lines[-20:] if _NUMBERS.fullmatch(line)]
    if len(rows) < 2 or rows[-1] != lines[-1] or len(rows[-1].split()) > len(rows[-2].split()):
        return
    *usual, last = (len(_LAST_DECIMALS.findall(row)[0][0]) for row in rows)
    # Decimals that agree by chance have no padding and no exponent.
    fixed = re.search(rf"\.\d{{{max(usual[0] - 2, 1)}}}0\b|\d[eE]", " ".join(rows[:-1]))
    if fixed and last < min(usual) == max(usual):
        raise FileFault(
            f"it seems truncated in its last line, {tail.splitlines()[-1]!r}. "
            "If that line is whole, end it with a line break."
        )
