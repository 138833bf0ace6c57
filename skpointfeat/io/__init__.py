"""Point cloud and mesh files."""

from ._read import SUFFIXES, read_cloud

__all__ = ["SUFFIXES", "read_cloud"]
