"""Data sets."""

from .._lazy import LazyClouds
from ._cache import get_data_home
from ._folder import load_folder
from ._modelnet import fetch_modelnet
from ._pointnet import load_pointnet_hdf5
from ._s3dis import load_s3dis
from ._scanobjectnn import load_scanobjectnn
from ._shapenet_part import fetch_shapenet_part
from ._shapes import PART_NAMES, SHAPE_CLASSES, make_shapes
from ._street import make_street
from ._sydney import fetch_sydney

__all__ = [
    "PART_NAMES",
    "SHAPE_CLASSES",
    "LazyClouds",
    "fetch_modelnet",
    "fetch_shapenet_part",
    "fetch_sydney",
    "get_data_home",
    "load_folder",
    "load_pointnet_hdf5",
    "load_s3dis",
    "load_scanobjectnn",
    "make_shapes",
    "make_street",
]

# Pickles record a class's module, and must outlive the layout of the private ones.
LazyClouds.__module__ = __name__
