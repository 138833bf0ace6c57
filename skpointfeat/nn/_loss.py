"""The loss for clouds and for points."""

from torch import Tensor, nn

from .._point_labels import IGNORED


class PointLoss(nn.CrossEntropyLoss):
    """Cross-entropy for logits whose last axis is the class. Targets of -1 are left out.

    Parameters
    ----------
    label_smoothing : float, default=0
        For (n_clouds, n_classes) logits only.
    iou_weight : float, default=0
        For (n_clouds, n_points, n_classes) logits only: the weight of a further term, one minus
        each cloud's soft mean IoU.
    """

    def __init__(self, label_smoothing: float = 0.0, iou_weight: float = 0.0) -> None:
        super().__init__(ignore_index=IGNORED, label_smoothing=label_smoothing)
        self.iou_weight = iou_weight

    def forward(self, scores: Tensor, targets: Tensor) -> Tensor:
        if targets.ndim == 1:
            return super().forward(scores, targets.long())
        logs, known = scores.log_softmax(dim=2), (targets != IGNORED).to(scores.dtype)
        targets = targets.long().where(targets != IGNORED, 0)
        right = logs.gather(2, targets[..., None])[..., 0]
        entropy = -(right * known).sum() / known.sum().clamp(min=1)
        zeros = logs.new_zeros(len(logs), logs.shape[2])
        both = zeros.scatter_add(1, targets, right.exp() * known)
        true = zeros.scatter_add(1, targets, known)
        either = true + (known[:, None] @ logs.exp())[:, 0] - both
        missed = ((either - both) / (either + 1)).sum(dim=1) / (true > 0).sum(dim=1).clamp(min=1)
        return entropy + self.iou_weight * missed.mean()
