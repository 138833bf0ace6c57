"""Checks on what users ask to see."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.base import clone

from .._backends import with_backends
from .._descriptor import Descriptor
from .._errors import numbered
from .._kernels.tree import Tree
from .._mapping import take
from .._parameters import is_integer, require
from .._point_tables import PointTables
from .._sampler import PointSampler
from .._typing import Floats, Integers
from .._validation import as_floats, batch_of_one, check_shapes, check_values


def as_cloud(cloud: Any) -> Floats:
    """Check one cloud. Its channels may hold NaN."""
    (checked,) = check_shapes(batch_of_one(cloud, "cloud"))
    check_values(checked[:, :3])
    return as_floats(checked)


def coordinates_of(clouds: Any, index: int) -> Floats:
    """Give one cloud of a batch as x, y and z. A lazy batch reads only that one."""
    with numbered([index], clouds):
        return as_cloud(take(clouds, [index])[0])[:, :3]


def check_row(name: str, row: Any, cloud: Floats) -> None:
    """Require the number of one of a cloud's points."""
    valid = is_integer(row, -len(cloud)) and row < len(cloud)
    require(valid, name, row, f"a row number below {len(cloud)}")


def spread_rows(xyz: Floats, count: int) -> Integers:
    """Give up to ``count`` rows, spread evenly over a cloud."""
    sampler = PointSampler(n_points=count, upsample=False).fit([xyz[:1]])
    return np.asarray(sampler.sample_indices([xyz])[0])


def fitted_on_cpu[Kind: Descriptor](name: str, given: Any, kind: type[Kind], xyz: Floats) -> Kind:
    """Give a copy of a descriptor that is ready to run here."""
    require(isinstance(given, kind), name, given, f"an instance of {kind.__name__}")
    descriptor: Kind = copy(with_backends(given, None))
    return descriptor if hasattr(given, "n_features_in_") else clone(descriptor).fit([xyz[:1]])


def features_at(descriptor: Descriptor, xyz: Floats, tree: Tree, rows: Integers) -> Floats:
    """Give a descriptor's new columns for a few rows, without describing the whole cloud."""
    tables = PointTables(descriptor, 3 + descriptor._n_new_columns())
    return tables.at(np.asarray(rows) % len(xyz), xyz, tree, 1)
