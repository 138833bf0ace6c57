"""The pieces that every network is made of. Points are rows, cloud after cloud."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_BARRED = -1e4


class Norm(nn.BatchNorm1d):
    """Batch norm that can be paused, and whose running statistics are right from the start."""

    paused = False

    def forward(self, rows: Tensor) -> Tensor:
        learning, momentum = self.training and not self.paused, 0.0
        if learning:
            momentum = max(0.1, 1 / int(self.get_buffer("num_batches_tracked").add_(1)))
        return functional.batch_norm(
            rows, self.running_mean, self.running_var, self.weight, self.bias, learning, momentum
        )


def pause_norms_for_one_cloud(module: nn.Module, n_clouds: int) -> None:
    """Use running statistics on a batch of one cloud, whose own would erase what sets it apart."""
    if module.training:
        for layer in module.modules():
            if isinstance(layer, Norm):
                layer.paused = n_clouds == 1


def activation(slope: float) -> nn.Module:
    """Give a ReLU, leaky if ``slope`` is above zero."""
    return nn.LeakyReLU(slope, inplace=True) if slope else nn.ReLU(inplace=True)


class Dense(nn.Sequential):
    """Linear, batch norm and activation for each of ``widths``. With none, it does nothing."""

    def __init__(
        self,
        n_inputs: int,
        widths: Sequence[int],
        slope: float,
        dropout: float = 0.0,
        norm: bool = True,
    ) -> None:
        super().__init__()
        self.n_outputs = (n_inputs, *widths)[-1]
        for before, after in pairwise((n_inputs, *widths)):
            self.append(nn.Linear(before, after, bias=not norm))
            self.append(Norm(after) if norm else nn.Identity())
            self.append(activation(slope))
            self.append(nn.Dropout(dropout) if dropout else nn.Identity())


def max_of_runs(rows: Tensor, length: int) -> Tensor:
    """Give the maximum of each run of ``length`` rows."""
    # As an image with its channels last, short runs are several times faster than Tensor.max.
    image = rows.view(-1, 1, length, rows.shape[1]).permute(0, 3, 1, 2)
    return functional.max_pool2d(image, (1, length)).permute(0, 2, 3, 1).flatten(0, 2)


class GlobalPool(nn.Module):
    """The last shared layer and the pool over each cloud's points.

    The norm and activation follow the maximum. They are monotonic, so the layer can learn the
    same functions as with them before it, at a fraction of the cost.
    """

    def __init__(
        self, n_inputs: int, width: int, slope: float, mean_pool: bool, point_dropout: float
    ) -> None:
        super().__init__()
        self.mean_pool, self.point_dropout = mean_pool, point_dropout
        self.n_outputs = width + mean_pool * n_inputs
        self.linear = nn.Linear(n_inputs, width, bias=False)
        self.norm, self.activation = Norm(self.n_outputs), activation(slope)

    def forward(self, rows: Tensor, n_clouds: int) -> Tensor:
        clouds = rows.view(n_clouds, -1, rows.shape[1])
        if self.training and self.point_dropout:
            order = torch.randperm(clouds.shape[1], device=rows.device)
            clouds = clouds[:, order[int(self.point_dropout * len(order)) :]]
        pooled = max_of_runs(self.linear(clouds.flatten(0, 1)), clouds.shape[1])
        if self.mean_pool:
            pooled = torch.cat([pooled, clouds.mean(dim=1)], dim=1)
        return self.activation(self.norm(pooled))


class PointHead(nn.Module):
    """From [point, cloud] to the scores of each point, within its category's parts."""

    parts: Tensor | None

    def __init__(
        self,
        n_point_inputs: int,
        n_cloud_inputs: int,
        widths: Sequence[int],
        n_classes: int,
        slope: float,
        dropout: float,
        parts: Any,
    ) -> None:
        super().__init__()
        self.register_buffer("parts", None if parts is None else torch.tensor(parts).bool())
        # Two products in place of one on the joined vector: the second is once a cloud.
        self.of_point = nn.Linear(n_point_inputs, widths[0], bias=False)
        self.of_cloud = nn.Linear(n_cloud_inputs + count_categories(parts), widths[0], bias=False)
        self.hidden = nn.Sequential(
            Norm(widths[0]), activation(slope), Dense(widths[0], widths[1:], slope, dropout)
        )
        self.scores = nn.Linear(widths[-1], n_classes)

    def one_hot(self, points: Tensor, category: Tensor | None) -> Tensor:
        """Give (n_clouds, n_categories) codes, with no columns if there are no categories."""
        if (category is None) != (self.parts is None):
            raise ValueError("Pass category if, and only if, the module was built with parts.")
        if category is None:
            return points.new_zeros(len(points), 0)
        return functional.one_hot(category.long(), count_categories(self.parts)).to(points.dtype)

    def forward(self, rows: Tensor, pooled: Tensor, one_hot: Tensor) -> Tensor:
        shared = self.of_cloud(torch.cat([pooled, one_hot.to(pooled.dtype)], dim=1))
        joined = self.of_point(rows).unflatten(0, (len(pooled), -1)) + shared[:, None]
        scores = self.scores(self.hidden(joined.flatten(0, 1))).unflatten(0, (len(pooled), -1))
        if self.parts is not None:
            scores = scores.masked_fill(~self.parts[one_hot.argmax(dim=1), None], _BARRED)
        return scores


def count_categories(parts: Any) -> int:
    """Give the number of rows in a table of parts, or 0 for None."""
    return 0 if parts is None else len(parts)


def with_codes(points: Tensor, one_hot: Tensor) -> Tensor:
    """Give (n_clouds, n_points, c) as rows, each followed by its cloud's code."""
    return torch.cat([points, one_hot[:, None].expand(-1, points.shape[1], -1)], 2).flatten(0, 1)
