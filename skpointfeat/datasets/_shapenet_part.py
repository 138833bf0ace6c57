"""ShapeNetPart, in the release that has normals."""

import json
import re
from functools import partial
from typing import Any

import numpy as np

from .._progress import progress_bar
from .._typing import Floats
from ._archives import Archive, Remote
from ._cache import cached_clouds
from ._conventions import Names, PathLike, chosen_channels, chosen_subsets, class_names, data_set
from ._tables import parse_table

REMOTE = Remote(
    "shapenet_part",
    "https://shapenet.cs.stanford.edu/media/"
    "shapenetcore_partanno_segmentation_benchmark_v0_normal.zip",
    "0e26411700bae2da38ee8ecc719ba4db2e6e0133486e258665952ad5dfced0fe",
    r"\d{8}/[\w-]+\.txt",
)
# Each WordNet synset's name and number of parts. Parts are numbered straight through.
_SYNSETS = {
    "02691156": ("airplane", 4),
    "02773838": ("bag", 2),
    "02954340": ("cap", 2),
    "02958343": ("car", 4),
    "03001627": ("chair", 4),
    "03261776": ("earphone", 3),
    "03467517": ("guitar", 3),
    "03624134": ("knife", 2),
    "03636649": ("lamp", 4),
    "03642806": ("laptop", 2),
    "03790512": ("motorbike", 6),
    "03797390": ("mug", 2),
    "03948459": ("pistol", 3),
    "04099429": ("rocket", 3),
    "04225987": ("skateboard", 3),
    "04379243": ("table", 3),
}
_CATEGORIES = tuple(name for name, _ in _SYNSETS.values())
_CATEGORY_COLUMN = 3


def part_data_set(
    return_X_y: bool, clouds: Any, point_labels: Any, categories: Any, origin: object, **rest: Any
) -> Any:
    """Give a result for shapes with numbered ``categories``, which become a column."""
    if isinstance(clouds, np.ndarray):
        data: Any = np.insert(clouds, _CATEGORY_COLUMN, categories[:, None], axis=2)
    else:
        pairs = zip(clouds, categories, strict=True)
        data = [np.insert(cloud, _CATEGORY_COLUMN, number, axis=1) for cloud, number in pairs]
    owners = np.repeat(_CATEGORIES, [count for _, count in _SYNSETS.values()])
    return data_set(
        return_X_y,
        data,
        point_labels,
        target_names=[f"{name}_{n}" for name, count in _SYNSETS.values() for n in range(count)],
        categories=class_names(categories, _CATEGORIES, origin),
        category_column=_CATEGORY_COLUMN,
        parts={name: np.flatnonzero(owners == name) for name in _CATEGORIES},
        up_axis="y",
        **rest,
    )


def _parse_subset(archive: Archive, subset: str) -> list[tuple[str, Floats]]:
    listing = f"train_test_split/shuffled_{subset}_file_list.json"
    listed = [item for _, text in archive.read(re.escape(listing)) for item in json.loads(text)]
    if not listed:
        raise archive.error(f"lists no shapes in {listing}")
    names = sorted(f"{item.partition('/')[2]}.txt" for item in listed)
    wanted = set(names)
    tables = {
        name: parse_table(text, 7, f"{name} in {archive.path}")
        for name, text in progress_bar(
            archive.read(REMOTE.members), f"Reading {subset}", unit="file"
        )
        if name in wanted
    }
    if missing := wanted - tables.keys():
        raise archive.error(f"lacks {min(missing)}, which {listing} names")
    return [(name, tables[name]) for name in names]


def fetch_shapenet_part(
    *,
    subset: Names = "train",
    channels: Names = (),
    data_home: PathLike | None = None,
    download_if_missing: bool = True,
    source: PathLike | None = None,
    verify: bool = True,
    return_X_y: bool = False,
) -> Any:
    """Give ShapeNetPart (Yi et al. 2016), which is for non-commercial research.

    Its shapes have y up, and come in 16 categories with 50 parts. Column 3 of each cloud holds
    the number of its category, for a segmenter's ``category_column``.

    Parameters
    ----------
    subset : {"train", "val", "test", "all"} or several of them, default="train"
        Most papers train on ``["train", "val"]``.
    channels : () or "normals", default=()
        Normals take columns 4 to 6.
    data_home, download_if_missing, source, verify, return_X_y
        As in :func:`fetch_modelnet`.

    Returns
    -------
    Bunch
        ``data``, a list of (n_points, 4 + c) clouds; ``target``, a list of each point's index
        into ``target_names``; each cloud's ``categories``, ``names`` and ``subsets``; ``parts``,
        the labels of each category; ``category_column``; and ``up_axis``.

    Examples
    --------
    >>> from skpointfeat.datasets import fetch_shapenet_part
    >>> shapes = fetch_shapenet_part(subset="test")  # doctest: +SKIP
    >>> len(shapes.data), shapes.parts["bag"]  # doctest: +SKIP
    (2874, array([4, 5]))
    """
    n_columns = 6 if chosen_channels(channels, ["normals"]) else 3
    archive = Archive(REMOTE, data_home, download_if_missing, source, verify)
    shapes = [
        (part, *shape)
        for part in chosen_subsets(subset, ["train", "val", "test"])
        for shape in cached_clouds(archive.entry(part), partial(_parse_subset, archive, part))
    ]
    subsets, names, tables = map(list, zip(*shapes, strict=True))
    return part_data_set(
        return_X_y,
        [table[:, :n_columns] for table in tables],
        [table[:, 6].astype(np.int8) for table in tables],
        np.array([list(_SYNSETS).index(name.partition("/")[0]) for name in names]),
        REMOTE.name,
        names=names,
        subsets=subsets,
    )
