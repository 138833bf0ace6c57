"""ODFNet, as torch modules."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from ._layers import Dense, PointHead, count_categories, pause_norms_for_one_cloud
from ._odfnet_encoder import SLOPE, Encoder


class ODFNet(nn.Module):
    """ODFNet for classification: scores for each cloud.

    Takes ``points``, float32 of shape (n_clouds, n_points, n_features): centred clouds as
    :class:`skpointfeat.ConeODFTransformer` gives them, with the cones last. ``neighbors``, of
    shape (n_clouds, n_points, k), is searched for if left out. Gives logits of shape
    (n_clouds, n_classes) for ``torch.nn.CrossEntropyLoss``.

    Parameters
    ----------
    n_features, n_classes : int
    head_widths : sequence of int
        The layers after the pool.
    dropout : float
        The share of the head's units dropped in training.
    n_directions, n_cones : int, default=42 and 8
        The cones' directions, and the columns for each (angles times scales).
    n_neighbors : int, default=8
        The neighbours in the edge blocks.
    invariant : bool, default=False
        Whether lengths and angles replace coordinates and offsets, as in ODFNet-xyz.
    dir_widths, glob_widths : sequence of int
        ODFDir, which all directions share, and ODFGlob. Empty leaves the block out.
    edge_widths, block_widths, joined_widths : sequence of int
        The edge embedding, the edge blocks, and the layers on ODFGlob and the blocks joined.
    point_widths, shared_widths : sequence of int
        The branch on coordinates and channels, and the layers on both branches.
    mean_pool : bool, default=True
        Whether the mean of the last shared layer's input joins the maximum of its output.
    point_dropout : float, default=0
        The share of points dropped before the pool in training.
    """

    def __init__(
        self,
        n_features: int,
        n_classes: int,
        *,
        head_widths: Sequence[int] = (512, 256),
        dropout: float = 0.2,
        **encoder: Any,
    ) -> None:
        super().__init__()
        self.encoder = Encoder(n_features, 0, **encoder)
        self.head = Dense(self.encoder.pool.n_outputs, head_widths, SLOPE, dropout)
        self.scores = nn.Linear(self.head.n_outputs, n_classes)

    def shape_vectors(self, points: Tensor, neighbors: Tensor | None = None) -> Tensor:
        """Give the last hidden layer."""
        pause_norms_for_one_cloud(self, len(points))
        return self.head(self.encoder(points, neighbors, points.new_zeros(len(points), 0))[1])

    def forward(self, points: Tensor, neighbors: Tensor | None = None) -> Tensor:
        return self.scores(self.shape_vectors(points, neighbors))


class SegmentationODFNet(nn.Module):
    """ODFNet for parts and scenes: scores for each point.

    Takes what :class:`ODFNet` does, and with ``parts`` each cloud's ``category`` number. Gives
    logits of shape (n_clouds, n_points, n_classes) for :class:`PointLoss`.

    Parameters
    ----------
    n_features, n_classes, head_widths, dropout, **encoder
        As for :class:`ODFNet`.
    parts : bool array of shape (n_categories, n_classes), optional
        The classes that each category may get.
    """

    def __init__(
        self,
        n_features: int,
        n_classes: int,
        *,
        parts: Any = None,
        head_widths: Sequence[int] = (192, 128),
        dropout: float = 0.0,
        **encoder: Any,
    ) -> None:
        super().__init__()
        self.encoder = Encoder(n_features, count_categories(parts), **encoder)
        widths = self.encoder.shared.n_outputs, self.encoder.pool.n_outputs
        self.head = PointHead(*widths, head_widths, n_classes, SLOPE, dropout, parts)

    def forward(
        self, points: Tensor, neighbors: Tensor | None = None, category: Tensor | None = None
    ) -> Tensor:
        pause_norms_for_one_cloud(self, len(points))
        one_hot = self.head.one_hot(points, category)
        return self.head(*self.encoder(points, neighbors, one_hot), one_hot)
