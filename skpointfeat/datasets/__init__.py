"""Data sets."""

from ._shapes import PART_NAMES, SHAPE_CLASSES, make_shapes

__all__ = ["PART_NAMES", "SHAPE_CLASSES", "make_shapes"]
