"""Your own files, in a folder for each class."""

from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from .._lazy import LazyClouds
from .._parameters import (
    check_integer,
    check_seed,
    draw_seeds,
    is_integer,
    one_or_more,
    require,
    some_of,
)
from ..io import SUFFIXES, read_cloud
from ..io._fields import as_names
from ._conventions import Names, PathLike, absolute, chosen_subsets, data_set
from ._layouts import Place, files_in, find_clouds


def _in_subset(places: list[Place], subset: Names) -> list[Place]:
    if subset == "all":
        return places
    for place in places:
        if not place.subset:
            raise ValueError(f"{place.path} is in no train, val or test folder. Use subset='all'")
    chosen = chosen_subsets(subset, sorted({place.subset for place in places}))
    return [place for place in places if place.subset in chosen]


def load_folder(
    path: PathLike,
    *,
    subset: Names = "all",
    classes: Names | None = None,
    suffixes: Names | None = None,
    n_points: int | None = None,
    channels: Names = (),
    random_state: Any = 0,
    return_X_y: bool = False,
    **options: Any,
) -> Any:
    """Find the clouds in a folder for each class. No file is read until its cloud is used.

    Files lie in ``class/``, ``class/subset/`` or ``subset/class/``, or further down. They come
    in order of class, then path. Hidden files, READMEs, pictures and the like are passed over;
    a file that may or may not be a cloud is an error, which ``suffixes`` settles.

    Parameters
    ----------
    path : path
    subset : {"all", "train", "val", "test"} or several of them, default="all"
    classes : one or more str, optional
        Take only these classes.
    suffixes : one or more str, optional
        Take only files that end so, such as ".ply", in any case.
    n_points, channels, random_state
        As in :func:`skpointfeat.io.read_cloud`. A cloud is the same at every access.
    return_X_y : bool, default=False
        Give only ``(data, target)``.
    **options
        ``vertices``, ``columns`` or ``decimal``, for :func:`skpointfeat.io.read_cloud`.

    Returns
    -------
    Bunch
        ``data``, a :class:`LazyClouds`; ``target``, each cloud's class name; ``target_names``;
        each cloud's ``names`` and ``subsets``; and ``skipped``, the other visible files.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from skpointfeat.datasets import load_folder
    >>> with TemporaryDirectory() as folder:
    ...     for name in ["mug", "lamp"]:
    ...         Path(folder, name).mkdir()
    ...         _ = Path(folder, name, "scan.xyz").write_text("0 0 0\\n1 0 2\\n")
    ...     clouds, labels = load_folder(folder, return_X_y=True)
    ...     clouds, clouds[0].shape, labels.tolist()
    (<LazyClouds of 2 clouds>, (2, 3), ['lamp', 'mug'])
    """
    if classes is not None:
        classes = one_or_more("classes", classes, lambda n: isinstance(n, str) and n != "", "names")
    if suffixes is not None:
        suffixes = some_of("suffixes", np.char.lower(np.array(suffixes, str)).tolist(), SUFFIXES)
    if n_points is not None:
        check_integer("n_points", n_points, 1)
    channels = as_names("channels", channels)
    check_seed(random_state)
    signature(read_cloud).bind(path, **options)
    require("labels" not in options, "labels", options.get("labels"), "left to the folders' names")
    seed = random_state if is_integer(random_state) else draw_seeds(random_state, 1)[0]
    read = partial(read_cloud, n_points=n_points, channels=channels, random_state=seed, **options)

    folder = absolute(path)
    files = [file.relative_to(folder) for file in files_in(folder)]
    try:
        found = find_clouds(files, classes, suffixes)
        places = _in_subset(found, subset)
    except ValueError as error:
        raise ValueError(
            f"Cannot load {folder}: {str(error).rstrip('.')}. Files belong in class/, "
            "class/subset/ or subset/class/."
        ) from None
    clouds = {place.path for place in found}
    return data_set(
        return_X_y,
        LazyClouds(read, [str(folder / place.path) for place in places]),
        np.array([place.label for place in places]),
        target_names=sorted({place.label for place in found}),
        names=[place.path.as_posix() for place in places],
        subsets=[place.subset for place in places],
        skipped=[file.as_posix() for file in files if file not in clouds],
    )
