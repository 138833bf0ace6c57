"""Telling a file's class and subset from its place in a folder."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from ..io import SUFFIXES
from ._conventions import visible_in

SUBSETS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_TEXT = {".csv", ".txt"}
_NEVER_A_CLOUD = re.compile(
    r"(readme[^.]*|licen[cs]e|copying|changelog|notes?)(\.txt)?"
    r"|.*\.(bak|db|html|ini|json|log|md|pdf|pyc?|rst|xml|ya?ml)"
    r"|.*\.(bmp|gif|jpe?g|mtl|png|tga|tiff?|lasx|lax|prj|wkt)",
    re.IGNORECASE,
)


class Place(NamedTuple):
    """A file's path within the folder, and its class and subset, either of which may be ""."""

    path: PurePath
    label: str
    subset: str


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the visible files at any depth, following links."""
    if folder.resolve() in above:
        raise ValueError(f"{folder} is a link to a folder above it.")
    for path in visible_in(folder):
        yield from files_in(path, (*above, folder.resolve())) if path.is_dir() else [path]


def _subset(name: str) -> str:
    return SUBSETS.get(name.lower(), "")


def _place(path: PurePath, subsets_first: bool) -> Place:
    first, second, *deeper = *path.parent.parts, "", ""
    if any(map(_subset, deeper)):
        raise ValueError(f"{path} lies too deep for its subset to count")
    if not subsets_first:
        return Place(path, first, _subset(second))
    return Place(path, second, _subset(first)) if _subset(first) else Place(path, "", "")


def _places(paths: Sequence[PurePath]) -> list[Place]:
    # Beside "bus" and "car", a folder "train" that holds its own files is a class.
    folders = {path.parent.parts for path in paths} - {()}
    subsets_first = all(_subset(parts[0]) for parts in folders) or any(
        _subset(parts[0]) and len(parts) > 1 and not _subset(parts[1]) for parts in folders
    )
    return [_place(path, subsets_first) for path in paths]


def _refuse_doubtful_files(paths: Sequence[PurePath]) -> None:
    """Refuse to guess which files are clouds, since either guess could be wrong unnoticed."""
    examples = {path.suffix.lower(): path for path in reversed(paths)}
    cure = f"Say which files are clouds, with suffixes= any of {sorted({*examples} & {*SUFFIXES})}"
    for suffix, path in examples.items():
        if suffix not in SUFFIXES:
            raise ValueError(f"{path} has none of the suffixes {', '.join(SUFFIXES)}. {cure}")
        if suffix in _TEXT and len(examples) > 1:
            raise ValueError(f"{path}, among other formats, may be a cloud or a note. {cure}")
    for stem, count in Counter(path.with_suffix("") for path in paths).items():
        if count > 1:
            raise ValueError(f"{stem} is there in {count} formats. {cure}")


def find_clouds(
    paths: Sequence[PurePath], classes: Collection[str] | None, suffixes: Collection[str] | None
) -> list[Place]:
    """Give the places of the clouds among ``paths``. An error leaves the folder unnamed."""
    paths = [
        path
        for path in paths
        if not _NEVER_A_CLOUD.fullmatch(path.name)
        and (suffixes is None or path.suffix.lower() in suffixes)
    ]
    places = _places(paths)
    if classes is None:
        for path, label, _ in places:
            # Lists, tables of labels and archives often lie beside the classes.
            beside = len(path.parts) == 1 or _subset(path.parent.name)
            if not label and (path.suffix.lower() in set(SUFFIXES) - _TEXT or not beside):
                raise ValueError(f"{path} is in no class. Move it, or name the classes=")
        classes = {place.label for place in places} - {""}
        if len(classes) == 1 and any(len(p.path.parts) > 2 + bool(p.subset) for p in places):
            raise ValueError(f"its one class, {min(classes)!r}, holds further folders")
    places = [place for place in places if place.label in classes]
    if absent := set(classes) - {place.label for place in places}:
        raise ValueError(f"it has no clouds of the class {min(absent)!r}")
    if not places:
        raise ValueError("it has no class folders with clouds in them")
    if suffixes is None:
        _refuse_doubtful_files([place.path for place in places])
    return sorted(places, key=lambda place: (place.label, place.path.parts))
