"""The embedding paper's networks, as torch modules."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ._layers import (
    Dense,
    GlobalPool,
    PointHead,
    count_categories,
    pause_norms_for_one_cloud,
    with_codes,
)


class PointMLP(nn.Module):
    """Shared layers on each point, a pool, and dense layers: scores for each cloud.

    Takes float32 of shape (n_clouds, n_points, n_features), and gives logits of shape
    (n_clouds, n_classes) for ``torch.nn.CrossEntropyLoss``.

    Parameters
    ----------
    n_features, n_classes : int
    shared_widths, head_widths : sequence of int
        The layers before and after the pool.
    dropout : float
        The share of the head's units dropped in training.
    mean_pool : bool
        Whether the mean of the last shared layer's input joins the maximum of its output.
    """

    def __init__(
        self,
        n_features: int,
        n_classes: int,
        *,
        shared_widths: Sequence[int] = (64, 128, 512),
        head_widths: Sequence[int] = (512, 256),
        dropout: float = 0.2,
        mean_pool: bool = True,
    ) -> None:
        super().__init__()
        self.shared = Dense(n_features, shared_widths[:-1], 0)
        self.pool = GlobalPool(self.shared.n_outputs, shared_widths[-1], 0, mean_pool, 0)
        self.head = Dense(self.pool.n_outputs, head_widths, 0, dropout)
        self.scores = nn.Linear(self.head.n_outputs, n_classes)

    def shape_vectors(self, points: Tensor) -> Tensor:
        """Give the last hidden layer."""
        pause_norms_for_one_cloud(self, len(points))
        return self.head(self.pool(self.shared(points.flatten(0, 1)), len(points)))

    def forward(self, points: Tensor) -> Tensor:
        return self.scores(self.shape_vectors(points))


class SegmentationPointMLP(nn.Module):
    """Shared layers and a pool, then layers on [point, pooled]: scores for each point.

    Takes float32 of shape (n_clouds, n_points, n_features), and with ``parts`` each cloud's
    ``category`` number. Gives logits of shape (n_clouds, n_points, n_classes) for
    :class:`PointLoss`.

    Parameters
    ----------
    n_features, n_classes, shared_widths, head_widths, dropout, mean_pool
        As for :class:`PointMLP`.
    parts : bool array of shape (n_categories, n_classes), optional
        The classes that each category may get.
    reuse_shared : bool
        Whether the head sees the point's shared features as well as its input.
    """

    def __init__(
        self,
        n_features: int,
        n_classes: int,
        *,
        parts: Any = None,
        shared_widths: Sequence[int] = (128, 128, 256),
        head_widths: Sequence[int] = (192, 128),
        dropout: float = 0.0,
        mean_pool: bool = True,
        reuse_shared: bool = True,
    ) -> None:
        super().__init__()
        self.reuse_shared = reuse_shared
        n_inputs = n_features + count_categories(parts)
        self.shared = Dense(n_inputs, shared_widths[:-1], 0)
        self.pool = GlobalPool(self.shared.n_outputs, shared_widths[-1], 0, mean_pool, 0)
        n_point_inputs = n_features + reuse_shared * self.shared.n_outputs
        self.head = PointHead(
            n_point_inputs, self.pool.n_outputs, head_widths, n_classes, 0, dropout, parts
        )

    def forward(self, points: Tensor, category: Tensor | None = None) -> Tensor:
        pause_norms_for_one_cloud(self, len(points))
        one_hot = self.head.one_hot(points, category)
        shared = self.shared(with_codes(points, one_hot))
        rows = points.flatten(0, 1).to(shared.dtype)
        if self.reuse_shared:
            rows = torch.cat([rows, shared], dim=1)
        return self.head(rows, self.pool(shared, len(points)), one_hot)
