"""The skorch net that trains a head."""

from contextlib import ExitStack
from typing import Any

import torch
from skorch import NeuralNetClassifier
from skorch.callbacks import LRScheduler
from torch import Tensor, nn

from .._progress import progress_bar
from ._batches import Batches
from ._callbacks import Progress, Schedule, Scores
from ._loss import PointLoss
from ._optimizer import Muon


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
        if not isinstance(dataset, Batches):
            raise ValueError("net_ cannot prepare clouds. Call the estimator's own predict.")
        return dataset

    def get_loss(self, *args: Any, **kwargs: Any) -> Tensor:
        loss = super().get_loss(*args, **kwargs)
        if not loss.isfinite():
            raise ValueError(f"Training diverged in epoch {len(self.history)}. Lower lr.")
        return loss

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
    own: list[tuple[str, Any]] = [("head_scores", Scores())]
    if not any(isinstance(callback, LRScheduler) for _, callback in callbacks):
        own.append(("head_schedule", Schedule(n_steps)))
    gpus = [torch.device(net.device)] if torch.device(net.device).type == "cuda" else []
    with ExitStack() as stack, torch.random.fork_rng(gpus), torch.enable_grad():
        if label is not None:
            bar = stack.enter_context(progress_bar(total=n_steps, desc=label, unit="step"))
            own.append(("head_progress", Progress(bar)))
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        net.callbacks = own + callbacks
        net.fit(training, None)
    # skorch swallows Ctrl-C, which would pass a half-trained model off as finished.
    if net.interrupted_:
        raise KeyboardInterrupt
    net.module_.eval()


def split_off(training: Batches) -> tuple[Batches, Batches | None]:
    """Give a data set and its validation set, which the net and its checkpoints never hold."""
    return training, training.validation
