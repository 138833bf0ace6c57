"""The skorch callbacks that heads add to the user's."""

import math
from typing import Any

import numpy as np
from skorch import NeuralNet
from skorch.callbacks import Callback

from .._overlap import mean_iou, overlap

_WARM_UP = 0.05


class Scores(Callback):
    """Records ``valid_acc`` and ``valid_miou``, over all the withheld clouds or points."""

    def on_epoch_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        self.counts_: Any = 0

    def on_batch_end(self, net: NeuralNet, batch: Any, training: bool, **step: Any) -> None:
        if not training:
            predicted = step["y_pred"].argmax(dim=-1).cpu().numpy()
            self.counts_ += overlap(batch[1].numpy(), predicted, len(net.classes))

    def on_epoch_end(self, net: NeuralNet, **kwargs: Any) -> None:
        if np.any(self.counts_):
            right, either = self.counts_.sum(axis=1)
            # A miss is in the unions of two classes.
            scores = {"acc": 2 * right / (right + either), "miou": mean_iou(self.counts_)}
            for name, score in scores.items():
                best = max(epoch.get(f"valid_{name}", -1) for epoch in net.history)
                net.history.record(f"valid_{name}", float(score))
                net.history.record(f"valid_{name}_best", bool(score > best))


class Schedule(Callback):
    """Raises the learning rate over the first steps, then lowers it along a cosine."""

    def __init__(self, n_steps: int) -> None:
        self.n_steps = n_steps

    def on_train_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        self.step_ = 0

    def on_batch_begin(self, net: NeuralNet, training: bool, **kwargs: Any) -> None:
        if training:
            done = (self.step_ + 0.5) / self.n_steps
            for group in net.optimizer_.param_groups:
                group["lr"] = net.lr * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
            self.step_ += 1


class Progress(Callback):
    """Moves one bar through the whole of training."""

    def __init__(self, bar: Any) -> None:
        self.bar = bar

    def on_batch_end(self, net: NeuralNet, training: bool, **step: Any) -> None:
        self.bar.update(training)

    def on_epoch_end(self, net: NeuralNet, **kwargs: Any) -> None:
        epoch, shown = net.history[-1], ("epoch", "train_loss", "valid_loss", "valid_acc")
        self.bar.set_postfix({key: epoch[key] for key in shown if key in epoch}, refresh=False)

    def __getstate__(self) -> dict[str, Any]:
        # A checkpoint may pickle the net, and a bar holds an open stream.
        return {"bar": None}
