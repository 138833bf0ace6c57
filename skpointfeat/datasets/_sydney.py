"""The Sydney Urban Objects."""

from functools import partial
from typing import Any

import numpy as np

from .._typing import Floats
from ._archives import Archive, Remote
from ._cache import cached_clouds
from ._conventions import Names, PathLike, chosen_channels, data_set

REMOTE = Remote(
    "sydney",
    "https://www.acfr.usyd.edu.au/papers/data/sydney-urban-objects-dataset.tar.gz",
    None,
    r"folds/fold\d\.txt|objects/\w[\w.]*\.bin",
)
_RECORD = np.dtype(
    [
        ("time", "<i8"),
        ("intensity", "u1"),
        ("laser", "u1"),
        ("xyz", "<f4", 3),
        ("azimuth", "<f4"),
        ("range", "<f4"),
        ("index", "<i4"),
    ]
)
# The sensor's z points down. Half a turn about x, unlike a flip, mirrors nothing.
_UPRIGHT = (1, -1, -1)


def _parse_folds(archive: Archive) -> list[tuple[str, Floats]]:
    files = dict(archive.read(REMOTE.members))
    objects = []
    for fold in range(4):
        if not (listing := files.get(f"folds/fold{fold}.txt")):
            raise archive.error(f"lacks folds/fold{fold}.txt")
        for name in listing.decode().split():
            content = files.get(f"objects/{name}")
            if not content or len(content) % _RECORD.itemsize:
                raise archive.error(f"lacks a whole objects/{name}")
            records = np.frombuffer(content, _RECORD)
            cloud = np.column_stack([records["xyz"] * _UPRIGHT, records["intensity"]])
            objects.append((f"{fold}/{name}", cloud))
    return objects


def fetch_sydney(
    *,
    channels: Names = (),
    data_home: PathLike | None = None,
    download_if_missing: bool = True,
    source: PathLike | None = None,
    return_X_y: bool = False,
) -> Any:
    """Give the Sydney Urban Objects (Quadros, Underwood and Douillard 2013).

    These are the 588 street objects, in 14 classes, of the four published folds. Coordinates
    are metres from the scanner, turned by half a turn about x so that z is up.

    Parameters
    ----------
    channels : () or "intensity", default=()
        The intensity, from 0 to 255, takes column 3.
    data_home, download_if_missing, source, return_X_y
        As in :func:`fetch_modelnet`.

    Returns
    -------
    Bunch
        ``data``, a list of (n_points, 3 + c) clouds; ``target``, each cloud's class name;
        ``target_names``; ``groups``, each cloud's fold from 0 to 3; ``names``; and ``up_axis``.

    Examples
    --------
    >>> from sklearn.model_selection import PredefinedSplit
    >>> from skpointfeat.datasets import fetch_sydney
    >>> PredefinedSplit(fetch_sydney().groups).get_n_splits()  # doctest: +SKIP
    4
    """
    n_columns = 4 if chosen_channels(channels, ["intensity"]) else 3
    archive = Archive(REMOTE, data_home, download_if_missing, source)
    objects = cached_clouds(archive.entry("folds"), partial(_parse_folds, archive))
    folds, names = zip(*(name.split("/") for name, _ in objects), strict=True)
    labels = [name.partition(".")[0] for name in names]
    return data_set(
        return_X_y,
        [cloud[:, :n_columns].copy() for _, cloud in objects],
        np.array(labels),
        target_names=sorted(set(labels)),
        groups=list(map(int, folds)),
        names=list(names),
        up_axis="z",
    )
