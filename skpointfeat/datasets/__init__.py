"""Data sets."""

from .._lazy import LazyClouds
from ._shapes import PART_NAMES, SHAPE_CLASSES, make_shapes

__all__ = ["PART_NAMES", "SHAPE_CLASSES", "LazyClouds", "make_shapes"]

# Pickles record a class's module, and must outlive the layout of the private ones.
LazyClouds.__module__ = __name__
