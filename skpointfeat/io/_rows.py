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


def refuse_cut_number(path: Path) -> None:
    """Refuse a file that stops short of the decimals that its other lines end with."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4096, 0))
        *before, last = re.split(rb"\r\n?|\n", file.read())
    if not last[-1:].strip():
        return
    shapes = [re.sub(rb"\d", b"0", line.rstrip()) for line in before[-20:]]
    endings = [re.search(rb"\.0+([eE][-+]0+)?$", shape.replace(b"-", b"+")) for shape in shapes]
    usual = {ending and ending[0] for ending in endings}
    if len(shapes) >= 5 and len(usual) == 1 and (ending := usual.pop()):
        cut = re.search(rb"(\.0*([eE]\+?0*)?)?$", re.sub(rb"\d", b"0", last).replace(b"-", b"+"))
        if cut and len(cut[0]) < len(ending) and not re.search(rb"#|//|[a-df-z]", last):
            raise FileFault(
                f"it seems truncated in its last line, {last.decode(errors='replace')!r}. "
                "If that line is whole, end it with a line break."
            )
