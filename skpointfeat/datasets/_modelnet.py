"""ModelNet10 and ModelNet40."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .._parameters import check_integer, is_integer, require
from .._progress import progress_bar
from .._typing import Floats
from ..io import read_cloud
from ._archives import Archive, Remote
from ._cache import cached_clouds
from ._conventions import Names, PathLike, chosen_channels, chosen_subsets, data_set

_MESHES = r"\w+/{}/\w+\.off"
REMOTES = {
    10: Remote(
        "modelnet10",
        "https://3dvision.princeton.edu/projects/2014/3DShapeNets/ModelNet10.zip",
        "9d8679435fc07d1d26f13009878db164a7aa8ea5e7ea3c8880e42794b7307d51",
        _MESHES.format("train"),
    ),
    40: Remote(
        "modelnet40",
        "https://modelnet.cs.princeton.edu/ModelNet40.zip",
        "42dc3e656932e387f554e25a4eb2cc0e1a1bd3ab54606e2a9eae444c60e536ac",
        _MESHES.format("train"),
    ),
}


def _sample(name: str, content: bytes, n_points: int, seed: int) -> tuple[str, Floats]:
    with TemporaryDirectory() as scratch:
        path = Path(scratch, Path(name).name)
        path.write_bytes(content)
        cloud = read_cloud(path, n_points, channels=["normals"], random_state=seed)
    xyz = cloud[:, :3] - cloud[:, :3].mean(axis=0, dtype=np.float64)
    cloud[:, :3] = xyz / np.linalg.norm(xyz, axis=1).max()
    return name, cloud.astype(np.float32)


def _sample_subset(
    archive: Archive, subset: str, n_points: int, seed: int, n_jobs: int | None
) -> list[tuple[str, Floats]]:
    meshes = progress_bar(archive.read(_MESHES.format(subset)), f"Sampling {subset}", unit="mesh")
    clouds = Parallel(n_jobs)(delayed(_sample)(*mesh, n_points, seed) for mesh in meshes)
    if not clouds:
        raise archive.error(f"has no {subset} meshes")
    return sorted(clouds, key=lambda named: named[0])


def fetch_modelnet(
    n_classes: int = 40,
    *,
    subset: Names = "train",
    n_points: int = 1024,
    channels: Names = (),
    random_state: int = 0,
    n_jobs: int | None = -1,
    data_home: PathLike | None = None,
    download_if_missing: bool = True,
    source: PathLike | None = None,
    verify: bool = True,
    return_X_y: bool = False,
) -> Any:
    """Give the CAD shapes of ModelNet (Wu et al. 2015), which is for academic research only.

    Each mesh is sampled by area, centred and scaled into the unit sphere, with z up. The
    samples are cached for each ``n_points`` and ``random_state``.

    Parameters
    ----------
    n_classes : {40, 10}, default=40
    subset : {"train", "test", "all"}, default="train"
    n_points : int, default=1024
    channels : () or "normals", default=()
        Normals take columns 3 to 5.
    random_state : int, default=0
    n_jobs : int or None, default=-1
        Processes that sample the meshes. None is 1 and -1 is every core.
    data_home : path, optional
        The cache; see :func:`get_data_home`.
    download_if_missing : bool, default=True
        If False, raise ``OSError`` where a download is needed.
    source : address or path, optional
        Where to get the archive if it is needed: a mirror, or a file downloaded by hand.
    verify : bool, default=True
        Require the archive's published checksum. Unverified data is cached apart.
    return_X_y : bool, default=False
        Give only ``(data, target)``.

    Returns
    -------
    Bunch
        ``data``, of shape (n_clouds, n_points, 3 + c); ``target``, each cloud's class name;
        ``target_names``; each cloud's ``names`` and ``subsets``; and ``up_axis``.

    Examples
    --------
    >>> from skpointfeat.datasets import fetch_modelnet
    >>> fetch_modelnet(10, subset="test").data.shape  # doctest: +SKIP
    (908, 1024, 3)
    """
    require(is_integer(n_classes) and n_classes in REMOTES, "n_classes", n_classes, "10 or 40")
    check_integer("n_points", n_points, 2)
    check_integer("random_state", random_state, 0)
    n_columns = 6 if chosen_channels(channels, ["normals"]) else 3
    archive = Archive(REMOTES[n_classes], data_home, download_if_missing, source, verify)
    shapes = []
    for part in chosen_subsets(subset, ["train", "test"]):
        entry = archive.entry(f"{part}-{n_points}-points-seed-{random_state}")
        sample = partial(_sample_subset, archive, part, n_points, random_state, n_jobs)
        shapes += cached_clouds(entry, sample)
    labels, subsets, _ = np.array([name.split("/") for name, _ in shapes]).T
    return data_set(
        return_X_y,
        np.stack([cloud[:, :n_columns] for _, cloud in shapes]),
        np.array(labels.tolist()),
        target_names=np.unique(labels).tolist(),
        names=[name for name, _ in shapes],
        subsets=subsets.tolist(),
        up_axis="z",
    )
