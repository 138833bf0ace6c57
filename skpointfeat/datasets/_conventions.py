"""The arguments and the result that all loaders share."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._parameters import check_flag, some_of

type PathLike = str | os.PathLike[str]
type Names = str | Sequence[str]


def absolute(path: PathLike) -> Path:
    """Give a path that outlasts a change of working directory."""
    return Path(path).expanduser().resolve()


def visible_in(folder: Path) -> list[Path]:
    """List a folder in order, without hidden files and what macOS adds to archives."""
    names = sorted(os.listdir(folder))
    return [folder / name for name in names if not name.startswith(".") and name != "__MACOSX"]


def chosen_subsets(subset: Names, options: Sequence[str]) -> list[str]:
    """Give the subsets that a ``subset`` argument stands for."""
    chosen = some_of("subset", subset, [*filter(None, options), "all"])
    return list(options) if "all" in chosen else chosen


def chosen_channels(channels: Names, options: Collection[str]) -> list[str]:
    """Give the channels that a ``channels`` argument stands for."""
    none = channels is None or (isinstance(channels, list | tuple) and not channels)
    return [] if none else some_of("channels", channels, options)


def class_names(labels: Any, names: Sequence[str], origin: object) -> Any:
    """Give the name of each numbered label."""
    if ((labels < 0) | (labels >= len(names))).any():
        raise ValueError(
            f"{origin} has labels from {labels.min()} to {labels.max()}, but {len(names)} classes."
        )
    return np.array(names)[labels]


def data_set(return_X_y: bool, data: Any, target: Any, **rest: Any) -> Any:
    """Give a loader's result. Lists in ``rest`` become arrays, so that they can make masks."""
    check_flag("return_X_y", return_X_y)
    if return_X_y:
        return data, target
    arrays = {key: np.array(value) for key, value in rest.items() if isinstance(value, list)}
    return Bunch(data=data, target=target, **rest | arrays)
