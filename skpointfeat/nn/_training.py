"""The skorch net that trains a head."""

import math
from typing import Any

import torch
from skorch import NeuralNetClassifier
from skorch.callbacks import Callback, LRScheduler
from torch import Tensor, nn
from tqdm.auto import tqdm

from .._point_labels import IGNORED
from ._batches import Batches
from ._loss import PointLoss
from ._optimizer import Muon

_WARM_UP = 0.05


def has_fast_bfloat16(device: torch.device) -> bool:
    """Tell whether a device multiplies bfloat16 in hardware."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Net(NeuralNetClassifier):
    """A skorch net whose data sets make their own batches."""

    interrupted_ = False

    def __init__(self, *args: Any, bfloat16: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.bfloat16 = bfloat16

    def get_default_callbacks(self) -> list[Any]:
        return [pair for pair in super().get_default_callbacks() if pair[0] != "valid_acc"]

    def get_iterator(self, dataset: Any, training: bool = False) -> Any:
        return dataset

    def run_single_epoch(self, *args: Any, **kwargs: Any) -> None:
        try:
            super().run_single_epoch(*args, **kwargs)
        except KeyboardInterrupt:
            self.interrupted_ = True
            raise

    def infer(self, x: Any, **fit_params: Any) -> Tensor:
        mixed = self.bfloat16 and self.module_.training
        with torch.autocast(torch.device(self.device).type, torch.bfloat16, enabled=mixed):
            return super().infer(x, **fit_params).float()


class Accuracy(Callback):
    """Records ``valid_acc``, the share of labelled clouds or points that are right."""

    def on_epoch_begin(self, net: Net, **kwargs: Any) -> None:
        self.right_ = self.known_ = 0

    def on_batch_end(self, net: Net, batch: Any, training: bool, **step: Any) -> None:
        if not training:
            self.right_ += int((step["y_pred"].argmax(dim=-1).cpu() == batch[1]).sum())
            self.known_ += int((batch[1] != IGNORED).sum())

    def on_epoch_end(self, net: Net, **kwargs: Any) -> None:
        if self.known_:
            accuracy = self.right_ / self.known_
            before = [epoch.get("valid_acc", -1) for epoch in net.history]
            net.history.record("valid_acc", accuracy)
            net.history.record("valid_acc_best", accuracy > max(before))


class Schedule(Callback):
    """Raises the learning rate over the first steps, then lowers it along a cosine."""

    def __init__(self, n_steps: int) -> None:
        self.n_steps = n_steps

    def on_train_begin(self, net: Net, **kwargs: Any) -> None:
        self.step_ = 0

    def on_batch_begin(self, net: Net, training: bool, **kwargs: Any) -> None:
        if training:
            done = (self.step_ + 0.5) / self.n_steps
            for group in net.optimizer_.param_groups:
                group["lr"] = net.lr * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
            self.step_ += 1


class Progress(Callback):
    """One bar for the whole of training. It also stops a run that has diverged."""

    def __init__(self, n_steps: int, label: str | None) -> None:
        self.n_steps, self.label = n_steps, label

    def on_train_begin(self, net: Net, **kwargs: Any) -> None:
        self.bar_ = tqdm(total=self.n_steps, desc=self.label, unit="step", disable=not self.label)

    def on_batch_end(self, net: Net, training: bool, **step: Any) -> None:
        if not step["loss"].isfinite():
            raise ValueError(f"Training diverged in epoch {len(net.history)}. Lower lr.")
        self.bar_.update(training)

    def on_epoch_end(self, net: Net, **kwargs: Any) -> None:
        epoch, shown = net.history[-1], ("epoch", "train_loss", "valid_loss", "valid_acc")
        self.bar_.set_postfix({key: epoch[key] for key in shown if key in epoch}, refresh=False)

    def on_train_end(self, net: Net, **kwargs: Any) -> None:
        self.bar_.close()

    def __getstate__(self) -> dict[str, Any]:
        return {"n_steps": self.n_steps, "label": self.label}


def untrained_net(
    module: type[nn.Module],
    arguments: dict[str, Any],
    settings: dict[str, Any],
    device: Any,
    mixed_precision: bool,
) -> Net:
    """Describe a net. Its module is built when it is initialised."""
    bfloat16 = bool(mixed_precision) and has_fast_bfloat16(torch.device(device))
    options = {f"module__{name}": value for name, value in arguments.items()}
    if settings["optimizer"] == "muon":
        options |= {"optimizer": Muon, "optimizer__bfloat16": bfloat16}
    else:
        options |= {"optimizer": torch.optim.Adam}
    return Net(
        module,
        criterion=PointLoss,
        criterion__label_smoothing=settings["smoothing"],
        criterion__iou_weight=settings["iou_weight"],
        optimizer__weight_decay=settings["weight_decay"],
        lr=settings["lr"],
        max_epochs=settings["max_epochs"],
        classes=list(range(arguments["n_classes"])),
        train_split=split_off,
        device=device,
        bfloat16=bfloat16,
        verbose=0,
        **options,
    )


def train(
    net: Net,
    training: Batches,
    callbacks: list[tuple[str, Any]],
    label: str | None,
    seed: int,
) -> None:
    """Fit a net, leaving torch's own random state as it was."""
    n_steps = net.max_epochs * training.n_batches
    own: list[tuple[str, Any]] = [("valid_acc", Accuracy()), ("progress", Progress(n_steps, label))]
    if not any(isinstance(callback, LRScheduler) for _, callback in callbacks):
        own.append(("schedule", Schedule(n_steps)))
    net.callbacks = own + callbacks
    device = torch.device(net.device)
    with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
        torch.manual_seed(seed)
        net.fit(training, None)
    # skorch swallows Ctrl-C, which would pass a half-trained model off as finished.
    if net.interrupted_:
        raise KeyboardInterrupt
    net.module_.eval()


def split_off(training: Batches) -> tuple[Batches, Batches | None]:
    """Give a data set and its validation set, which the net and its checkpoints never hold."""
    return training, training.validation
