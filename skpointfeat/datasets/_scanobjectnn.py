"""ScanObjectNN."""

from typing import Any

import numpy as np

from .._parameters import check_option
from ._conventions import Names, PathLike, absolute, chosen_subsets, class_names, data_set
from ._hdf5 import read_batches

# In the order of their numbers, which is not alphabetical.
_CLASSES = (
    *("bag", "bin", "box", "cabinet", "chair", "desk", "display", "door"),
    *("shelf", "table", "bed", "pillow", "sink", "sofa", "toilet"),
)
_FILES = {
    "OBJ_ONLY": "main_split_nobg/{}_objectdataset.h5",
    "OBJ_BG": "main_split/{}_objectdataset.h5",
    "PB_T25": "main_split/{}_objectdataset_augmented25_norot.h5",
    "PB_T25_R": "main_split/{}_objectdataset_augmented25rot.h5",
    "PB_T50_R": "main_split/{}_objectdataset_augmentedrot.h5",
    "PB_T50_RS": "main_split/{}_objectdataset_augmentedrot_scale75.h5",
}
_PREFIXES = {"train": "training", "test": "test"}


def load_scanobjectnn(
    path: PathLike, variant: str = "PB_T50_RS", *, subset: Names = "train", return_X_y: bool = False
) -> Any:
    """Read the main split of your copy of ScanObjectNN (Uy et al. 2019): scanned objects, y up.

    Parameters
    ----------
    path : path
        The folder ``h5_files``, which holds ``main_split`` and ``main_split_nobg``.
    variant : str, default="PB_T50_RS"
        "OBJ_ONLY", "OBJ_BG", "PB_T25", "PB_T25_R", "PB_T50_R", or "PB_T50_RS", the hardest.
    subset : {"train", "test", "all"}, default="train"
    return_X_y : bool, default=False
        Give only ``(data, target)``.

    Returns
    -------
    Bunch
        ``data``, of shape (n_clouds, 2048, 3); ``target``, each cloud's class name;
        ``target_names``; each cloud's ``subsets``; and ``up_axis``.

    Examples
    --------
    >>> from skpointfeat.datasets import load_scanobjectnn
    >>> clouds, labels = load_scanobjectnn("h5_files", "OBJ_BG", return_X_y=True)  # doctest: +SKIP
    """
    check_option("variant", variant, _FILES)
    folder, subsets = absolute(path), chosen_subsets(subset, list(_PREFIXES))
    arrays = read_batches([folder / _FILES[variant].format(_PREFIXES[part]) for part in subsets])
    return data_set(
        return_X_y,
        arrays["data"],
        class_names(arrays["label"], _CLASSES, folder),
        target_names=list(_CLASSES),
        subsets=np.array(subsets)[arrays["file"]],
        up_axis="y",
    )
