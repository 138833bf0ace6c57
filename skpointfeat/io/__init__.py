"""Point cloud and mesh files."""

from ._read import SUFFIXES, read_cloud
from ._write import write_cloud

__all__ = ["SUFFIXES", "read_cloud", "write_cloud"]

# A lazy batch pickles its reader, and must outlive the layout of the private modules.
read_cloud.__module__ = __name__
