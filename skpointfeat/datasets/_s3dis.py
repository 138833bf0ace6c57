"""The rooms of S3DIS."""

from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from .._lazy import LazyClouds
from .._parameters import is_integer, one_or_more
from .._progress import progress_bar
from ..io import read_cloud
from ._cache import FORMAT, cached_arrays, get_data_home
from ._conventions import Names, PathLike, absolute, chosen_channels, data_set, visible_in
from ._tables import parse_table

CLASSES = (
    *("ceiling", "floor", "wall", "beam", "column", "window", "door"),
    *("table", "chair", "sofa", "bookcase", "board", "clutter"),
)
_RECORD = np.dtype(
    [(name, "<f4") for name in "xyz"] + [(name, "u1") for name in ("red", "green", "blue")]
)
# Each published version has a control character in one object's file: in place of a decimal
# ("103.0?0000") in the plain one, and of a space ("185?187") in the aligned one.
_CONTROLS = bytes(byte for byte in range(32) if byte not in b"\t\n\r")
_MARK_CONTROLS = bytes.maketrans(_CONTROLS, bytes(len(_CONTROLS)))


def _parse_room(objects: Sequence[Path]) -> dict[str, Any]:
    tables, labels = [], []
    for path in objects:
        text = path.read_bytes().translate(_MARK_CONTROLS)
        tables.append(parse_table(text.replace(b".0\0", b".00").replace(b"\0", b" "), 6, path))
        # By convention, anything else is clutter. Some rooms have "stairs".
        name = path.name.partition("_")[0]
        labels.append(CLASSES.index(name if name in CLASSES else "clutter"))
    return {
        "records": np.rec.fromarrays(list(np.vstack(tables).T), _RECORD),
        "labels": np.repeat(np.array(labels, np.int8), [len(table) for table in tables]),
    }


def _cached_room(room: Path, cache: Path) -> tuple[str, Any]:
    """Give the file of a room's converted points, and their labels."""
    objects = [path for path in visible_in(room / "Annotations") if path.suffix == ".txt"]
    if not objects:
        raise FileNotFoundError(f"{room / 'Annotations'} holds no .txt files.")
    # An edited file, or another version of the data, gets an entry of its own.
    state = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in objects]
    digest = sha256(ascii(state).encode()).hexdigest()[:16]
    entry = cache / f"{room.parent.name}-{room.name}-{digest}"
    _, labels = cached_arrays(entry, ["records", "labels"], partial(_parse_room, objects))
    return str(entry / "records.npy"), np.array(labels)


def _rooms_in(area: Path) -> list[Path]:
    rooms = [room for room in visible_in(area) if room.is_dir()] if area.is_dir() else []
    if not rooms:
        raise FileNotFoundError(
            f"There are no rooms in {area}. Pass the folder that holds Area_1 to Area_6, or "
            "name those that you have with areas=."
        )
    return rooms


def load_s3dis(
    path: PathLike,
    *,
    areas: int | Sequence[int] = (1, 2, 3, 4, 5, 6),
    channels: Names = (),
    data_home: PathLike | None = None,
    return_X_y: bool = False,
) -> Any:
    """Read the rooms of your copy of S3DIS (Armeni et al. 2016), in metres with z up.

    The first call converts each room's text to arrays in ``data_home``. Labels are then held
    in memory, and a room's points are read when they are used.

    Parameters
    ----------
    path : path
        The folder that holds ``Area_1`` to ``Area_6``, of version 1.2, aligned or not.
    areas : int or sequence of int, default=(1, 2, 3, 4, 5, 6)
    channels : () or "color", default=()
        Red, green and blue, from 0 to 1, take columns 3 to 5.
    data_home : path, optional
        The cache; see :func:`get_data_home`.
    return_X_y : bool, default=False
        Give only ``(data, target)``.

    Returns
    -------
    Bunch
        ``data``, a :class:`LazyClouds`; ``target``, a list of each point's index into
        ``target_names``; ``groups``, each room's area; ``names``; and ``up_axis``.

    Examples
    --------
    >>> from skpointfeat.datasets import load_s3dis
    >>> rooms = load_s3dis("Stanford3dDataset_v1.2", channels="color")  # doctest: +SKIP
    >>> rooms.data  # doctest: +SKIP
    <LazyClouds of 272 clouds>
    """
    numbers = one_or_more("areas", areas, lambda n: is_integer(n, 1) and n <= 6, "of 1 to 6")
    read = partial(read_cloud, channels=chosen_channels(channels, ["color"]))
    rooms = {room: n for n in numbers for room in _rooms_in(absolute(path) / f"Area_{n}")}
    cache = get_data_home(data_home) / "s3dis" / FORMAT
    # The delay keeps a call quiet when all its rooms are cached.
    progress = progress_bar(rooms, "Reading rooms", unit="room", delay=2)
    files, labels = zip(*(_cached_room(room, cache) for room in progress), strict=True)
    return data_set(
        return_X_y,
        LazyClouds(read, files),
        list(labels),
        target_names=list(CLASSES),
        groups=list(rooms.values()),
        names=[f"{room.parent.name}_{room.name}" for room in rooms],
        up_axis="z",
    )
