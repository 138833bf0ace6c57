"""From users' clouds to the numbers that a network takes.

Clouds may be on the GPU. Their channels and features then stay there, and only their
coordinates and normals are read.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from .._allocation import empty_batch
from .._backends import stays_on_gpu
from .._gpu_mapping import upload
from .._kernels.copies import share_with_copies
from .._kernels.cuda.arrays import beside, library_of, on_gpu, to_host
from .._kernels.cuda.filling import append_columns
from .._kernels.graph import neighbour_graph
from .._kernels.local import centre
from .._kernels.tree import build_tree
from .._poses import UPRIGHT
from .._streaming import describe
from .._typing import Batch, Floats, Integers
from .._validation import as_floats, mark_if_tiny
from ._augmentation import move_normals
from ._invariants import against_rays, principal_channels

# Within float16, which the store holds.
_LARGEST_INPUT = 1e4
# A block's floor lies above this share of its points, so that a few low strays do not move it.
_BELOW_FLOOR = 0.02


@dataclass
class Inputs:
    """A fitted head's way of reading clouds. Every field is plain data or an estimator."""

    up_axis: str
    normals: int | None
    #: The columns of a described cloud: x, y, z, channels and features.
    n_columns: int
    #: Whether ``features`` must give a row for each point.
    keeps_rows: bool
    invariant: bool
    #: The length that becomes 1, or None for each cloud's own size.
    unit: float | None
    #: Whether to add channels that place each point along the principal axes.
    principal: bool
    from_floor: bool = False
    category_column: int | None = None
    #: Fitted, or None.
    features: Any = None
    odf: Any = None
    #: The graph's neighbours, or 0 for no graph.
    n_neighbors: int = 0
    mean: Any = None
    spread: Any = None

    @cached_property
    def width(self) -> int:
        """The number of columns in a table, once the scales are learnt."""
        return 3 + len(self.mean) + (0 if self.odf is None else self.odf._n_new_columns())

    def posed(self, cloud: Floats, rows: Integers, matrix: Floats) -> Floats:
        """Give some rows of a cloud centred, upright, and moved by ``matrix``."""
        posed, matrix = as_floats(cloud[rows]), matrix @ UPRIGHT[self.up_axis]
        posed[:, :3] = beside(posed, centre(to_host(posed[:, :3])).points @ matrix.T)
        if self.normals:
            columns = slice(self.normals, self.normals + 3)
            posed[:, columns] = beside(posed, move_normals(to_host(posed[:, columns]), matrix))
        if self.category_column is not None:
            posed[:, self.category_column] = 0
        return mark_if_tiny(posed)

    def learn_scales(self, posed: list[Floats]) -> None:
        """Find the unit of length and the channels' scales, from a sample of clouds."""
        described = self._described(posed)
        placed = [_placed(cloud) for cloud in described]
        if self.unit is not None:
            self.unit = float(np.mean([size for _, size in placed]))
        channels = np.vstack(
            [
                self._channels(c, xyz / size)
                for c, (xyz, size) in zip(described, placed, strict=True)
            ],
            dtype=np.float64,
        )
        self.mean, spread = to_host(channels.mean(axis=0)), to_host(channels.std(axis=0))
        self.spread = np.where(spread > 1e-12 * abs(self.mean), spread, 1)

    def works_on_gpu(self, clouds: Batch) -> bool:
        """Tell whether these clouds' tables are made on the GPU."""
        own = self.features if self.odf is None else self.odf
        return on_gpu(clouds[0]) or (own is not None and stays_on_gpu(own))

    def tables(self, posed: list[Floats], n_rows: list[int | None]) -> list[Floats]:
        """Give each posed cloud as float32 network input, for its first ``n_rows`` or all."""
        described, n_plain = self._described(posed), 3 + len(self.mean)
        if self.odf is not None and self.works_on_gpu(described):
            plain = upload([self._table(cloud, None, n_plain) for cloud in described])
            points, whole = upload([c[:, :3] for c in described]), empty_batch(plain, self.width)
            append_columns(self.odf._gpu_preparer(), points, whole, plain)
            return [table[:most_rows] for table, most_rows in zip(whole, n_rows, strict=True)]
        tables = []
        for cloud, most_rows in zip(described, n_rows, strict=True):
            tables.append(table := self._table(cloud, most_rows, self.width))
            if self.odf is not None:
                tree = build_tree(cloud)
                wanted = np.flatnonzero(tree.row < len(table))
                self._count_cones(tree, wanted, table, tree.row[wanted], n_plain)
                share_with_copies(tree, table, n_plain)
        return tables

    def batch(self, groups: Batch, category: Any) -> dict[str, Any]:
        """Give a module's arguments for groups of table rows. Short groups repeat their rows."""
        length = max(map(len, groups))
        arguments = {"points": np.stack([cycled(group, length) for group in groups])}
        if self.n_neighbors:
            places = to_host(arguments["points"][..., :3]).astype(np.float64)
            graphs = (
                neighbour_graph(xyz[: len(group)], self.n_neighbors)
                for xyz, group in zip(places, groups, strict=True)
            )
            arguments["neighbors"] = np.stack([cycled(graph, length) for graph in graphs])
        if self.category_column is not None:
            arguments["category"] = np.broadcast_to(category, len(groups)).copy()
        return arguments

    def _table(self, cloud: Floats, most_rows: int | None, width: int) -> Floats:
        """Make a table on the cloud's device, and fill the columns before any cones."""
        table = library_of(cloud).empty((len(cloud[:most_rows]), width), np.float32)
        xyz, size = _placed(cloud)
        mean, spread = beside(cloud, self.mean), beside(cloud, self.spread)
        channels = (self._channels(cloud, xyz / size)[:most_rows] - mean) / spread
        if self.from_floor:
            xyz[:, 2] -= np.quantile(xyz[:, 2], _BELOW_FLOOR)
        bounds = -_LARGEST_INPUT, _LARGEST_INPUT
        table[:, :3] = beside(cloud, (xyz[:most_rows] / (self.unit or size)).clip(*bounds))
        table[:, 3 : 3 + len(mean)] = channels.clip(*bounds)
        return cast(Floats, table)

    @cached_property
    def _count_cones(self) -> Any:
        return self.odf._counter()

    def _described(self, posed: list[Floats]) -> list[Floats]:
        if self.features is None:
            return posed
        clouds = upload(posed) if self.works_on_gpu(posed) else posed
        return list(describe(self.features, clouds, self.n_columns, self.keeps_rows))

    def _channels(self, cloud: Floats, unit_xyz: Floats) -> Floats:
        channels = cloud[:, 3:]
        if self.invariant and self.normals:
            channels, columns = channels.copy(), slice(self.normals - 3, self.normals)
            normals = to_host(channels[:, columns])
            channels[:, columns] = beside(cloud, against_rays(normals, unit_xyz))
        if not self.principal:
            return channels
        return np.hstack([channels, beside(cloud, principal_channels(unit_xyz))])


def _placed(cloud: Floats) -> tuple[Floats, float]:
    """Give coordinates about the centroid, and their mean radius."""
    xyz = np.array(to_host(cloud[:, :3]).T, np.float64, order="C")
    xyz -= xyz.mean(axis=1, keepdims=True)
    size = float(np.sqrt(np.einsum("ij,ij->j", xyz, xyz)).mean())
    return xyz.T, size or 1.0


def cycled(rows: Any, length: int) -> Any:
    """Repeat rows up to ``length``."""
    return rows if len(rows) == length else rows[np.arange(length) % len(rows)]
