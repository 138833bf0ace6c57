"""ODFNet up to its pool: ODFDir, ODFGlob, the edge blocks and the point branch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from .._kernels.graph import neighbour_graph
from ._layers import Dense, GlobalPool, Norm, activation, max_of_runs, with_codes

SLOPE = 0.2
# A shorter vector has no direction worth the name.
_SHORTEST = 1e-3
# ODFDir has no batch norm, so shares are brought to about zero mean and unit spread.
_USUAL_SHARE, _SHARE_GAIN = 0.15, 6.0


class EdgeBlock(nn.Module):
    """A linear layer on [centre, neighbour, edge], and the maximum over the neighbours."""

    def __init__(self, n_inputs: int, n_edge_inputs: int, width: int) -> None:
        super().__init__()
        # Two of the three products are needed once a point, not once an edge.
        self.of_centre = nn.Linear(n_inputs, width, bias=False)
        self.of_neighbour = nn.Linear(n_inputs, width, bias=False)
        self.of_edge = nn.Linear(n_edge_inputs, width, bias=False)
        self.norm, self.activation = Norm(width), activation(SLOPE)

    def forward(self, rows: Tensor, edges: Tensor, ends: Tensor) -> Tensor:
        """Take one of ``edges`` for each of ``ends``, the (n_rows, k) rows' neighbours."""
        messages = self.of_edge(edges).add_(self.of_neighbour(rows).index_select(0, ends.flatten()))
        return self.activation(
            self.norm(max_of_runs(messages, ends.shape[1]) + self.of_centre(rows))
        )


class Encoder(nn.Module):
    """The parameters are described in :class:`skpointfeat.nn.ODFNet`."""

    def __init__(
        self,
        n_features: int,
        n_categories: int,
        *,
        n_directions: int = 42,
        n_cones: int = 8,
        n_neighbors: int = 8,
        invariant: bool = False,
        dir_widths: Sequence[int] = (4,),
        glob_widths: Sequence[int] = (48,),
        edge_widths: Sequence[int] = (16,),
        block_widths: Sequence[int] = (64, 64),
        joined_widths: Sequence[int] = (),
        point_widths: Sequence[int] = (64,),
        shared_widths: Sequence[int] = (192, 512),
        mean_pool: bool = True,
        point_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.n_cones, self.n_neighbors = n_cones, n_neighbors
        self.invariant = invariant
        self.n_features, self.n_plain = n_features, n_features - n_directions * n_cones
        if self.n_plain < 3:
            raise ValueError(
                f"n_features must count x, y, z and {n_directions} x {n_cones} cones, "
                f"got {n_features}."
            )
        n_own, n_relative = (1, 5) if invariant else (3, 3)
        n_own += self.n_plain - 3 + n_categories
        self.odf_dir = Dense(n_cones, dir_widths, SLOPE, norm=False)
        self.odf_glob = Dense(n_directions * self.odf_dir.n_outputs, glob_widths, SLOPE)
        self.edge = Dense(n_relative + self.n_plain - 3, edge_widths, SLOPE)
        self.point = Dense(n_own, point_widths, SLOPE)
        self.blocks = nn.ModuleList(
            EdgeBlock(before, self.edge.n_outputs, after)
            for before, after in zip(
                (self.odf_glob.n_outputs + self.point.n_outputs, *block_widths),
                block_widths,
                strict=False,
            )
        )
        self.joined = Dense(self.odf_glob.n_outputs + sum(block_widths), joined_widths, SLOPE)
        self.shared = Dense(self.joined.n_outputs + self.point.n_outputs, shared_widths[:-1], SLOPE)
        self.pool = GlobalPool(
            self.shared.n_outputs, shared_widths[-1], SLOPE, mean_pool, point_dropout
        )

    def forward(
        self, points: Tensor, neighbors: Tensor | None, one_hot: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Give the points' features, as rows, and each cloud's pooled features."""
        if points.ndim != 3 or points.shape[2] != self.n_features:
            raise ValueError(
                f"points must be (n_clouds, n_points, {self.n_features}), got {[*points.shape]}."
            )
        plain = points[..., : self.n_plain].contiguous()
        ends = self._ends(plain, neighbors)
        own, relative = (_invariants if self.invariant else _differences)(plain, ends)
        point, edges = self.point(with_codes(own, one_hot)), self.edge(relative.flatten(0, 1))
        shares = points[..., self.n_plain :].to(point.dtype, copy=True)
        shares = shares.sub_(_USUAL_SHARE).mul_(_SHARE_GAIN).reshape(-1, self.n_cones)
        stages = [self.odf_glob(self.odf_dir(shares).view(len(ends), -1))]
        rows = torch.cat([stages[0], point], dim=1)
        for block in self.blocks:
            rows = block(rows, edges, ends)
            stages.append(rows)
        rows = self.shared(torch.cat([self.joined(torch.cat(stages, dim=1)), point], dim=1))
        return rows, self.pool(rows, len(points))

    def _ends(self, plain: Tensor, neighbors: Tensor | None) -> Tensor:
        """Number each point's neighbours among the rows of the whole batch."""
        if neighbors is None:
            clouds = plain[..., :3].detach().cpu().numpy()
            if not np.isfinite(clouds).all():
                raise ValueError("points holds NaN or infinity among its coordinates.")
            graphs = [neighbour_graph(cloud, self.n_neighbors) for cloud in clouds]
            neighbors = torch.as_tensor(np.stack(graphs), device=plain.device)
        starts = torch.arange(len(plain), device=plain.device) * plain.shape[1]
        return (neighbors + starts[:, None, None]).flatten(0, 1)


def _invariants(plain: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Give lengths and angles about the origin, in place of coordinates and offsets."""
    xyz, channels = plain[..., :3].flatten(0, 1), plain[..., 3:]
    radii, offsets = xyz.norm(dim=1, keepdim=True), _at(xyz, ends) - xyz[:, None]
    lengths, rays = offsets.norm(dim=2, keepdim=True), xyz / radii.clamp(min=_SHORTEST)
    relative = [
        lengths,
        radii[:, None].expand_as(lengths),
        _at(radii, ends),
        (_at(rays, ends) - rays[:, None]).norm(dim=2, keepdim=True),
        (offsets * rays[:, None]).sum(dim=2, keepdim=True) / lengths.clamp(min=_SHORTEST),
        _differences(channels, ends)[1],
    ]
    return torch.cat([radii.view(len(plain), -1, 1), channels], dim=2), torch.cat(relative, dim=2)


def _at(rows: Tensor, ends: Tensor) -> Tensor:
    return rows.index_select(0, ends.flatten()).unflatten(0, ends.shape)


def _differences(plain: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    rows = plain.flatten(0, 1)
    return plain, _at(rows, ends) - rows[:, None]
