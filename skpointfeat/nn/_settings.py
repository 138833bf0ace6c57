"""The parameters that every head takes."""

from dataclasses import dataclass
from inspect import signature
from typing import Any, ClassVar

import torch
from skorch.callbacks import Callback

from .._base import CloudEstimator
from .._normals import check_normals
from .._parameters import (
    check_flag,
    check_integer,
    check_option,
    check_positive,
    check_seed,
    check_up_axis,
    is_among,
    is_integer,
    is_positive,
    require,
    some_of,
)
from ._augmentation import AUGMENTATIONS
from ._presets import Presets

_COUNTS = ("n_points", "points_per_step", "n_votes", "max_epochs", "batch_size")
_FOUND_IN_FIT = ("parts", "n_directions", "n_cones", "invariant")
_VALIDATION_FRACTION = 0.1

SHARED_PARAMETERS = """preset : {"compact", "paper"}, default="compact"
        Sizes that train well on a CPU, or the paper's. A parameter left at None comes from it.
    module_params : dict, optional
        Arguments of the torch module, such as widths, that replace the preset's.
    n_points : int, optional
        The most points of a cloud or block that features are computed from at once.
    points_per_step : int, optional
        How many of those the network sees at once.
    augment : "auto", None, or one or more names, default="auto"
        From "stretch" (uneven scaling), "flips" (of x and y), "quarter_turns", "z_rotation"
        and "any_rotation". "auto" is the preset's; the compact one stretches, and turns about
        the up axis if the training clouds' headings vary. It is None for input that may hold
        features of an earlier step, which could not turn with the points: any undeclared
        channel for an MLP without ``features``, and over 12 columns for ODFNet.
    n_votes : int, optional
        Predictions are averaged over this many versions of a cloud.
    scale : bool, default=True
        Whether each cloud is brought to one size. Pass False if real size matters.
    up_axis : {"x", "y", "z"}, default="z"
    normals : int, False or None, default=None
        The first of three columns that turn with the points.
    max_epochs, batch_size : int, optional
    lr : float, optional
        The peak learning rate.
    callbacks : list of skorch callbacks, optional
        Copies are used. An ``LRScheduler`` replaces the built-in schedule.
    validation_fraction : float, optional
        The share withheld for ``valid_loss``, ``valid_acc`` and ``valid_miou``. By default it
        is 0.1 if a callback needs it, and otherwise 0.
    cache_size : float, default=2000
        Megabytes of features kept between epochs. It changes only the time.
    mixed_precision : bool, default=True
        Whether to train in bfloat16 where the hardware has it. Prediction is in float32.
    device : str, default="cpu"
        A torch device, such as "cuda".
    random_state : int, RandomState or None, default=0
    n_jobs : int or None, default=-1
        Threads for features. Those of the network are set by ``torch.set_num_threads``.
    verbose : bool, default=False
        Whether to show progress."""


def is_available(device: Any) -> bool:
    """Tell whether torch can use a device."""
    try:
        return not torch.empty(0, device=device).is_meta
    except (AssertionError, ImportError, RuntimeError, TypeError):
        return False


def _check_module_argument(name: str, value: Any) -> None:
    label = f"module_params[{name!r}]"
    if name.endswith("widths"):
        valid = isinstance(value, list | tuple) and all(is_integer(width, 1) for width in value)
        require(valid, label, value, "a sequence of positive integers")
        require(value or name not in ("shared_widths", "head_widths"), label, value, "non-empty")
    elif name.endswith("dropout"):
        _check_share(label, value)
    elif name == "n_neighbors":
        check_integer(label, value, 1)
    else:
        check_flag(label, value)


def _check_share(name: str, value: Any) -> None:
    require(value == 0 or (is_positive(value) and value < 1), name, value, "at least 0 and under 1")


def _needs_validation(callback: Any) -> bool:
    monitor = getattr(callback, "monitor", None)
    watches = str(monitor).startswith("valid")
    return watches or getattr(callback, "on_train", True) is False


@dataclass(kw_only=True, repr=False, eq=False)
class Settings(CloudEstimator):
    """See ``SHARED_PARAMETERS``."""

    preset: str = "compact"
    module_params: dict[str, Any] | None = None
    n_points: int | None = None
    points_per_step: int | None = None
    augment: Any = "auto"
    n_votes: int | None = None
    scale: bool = True
    up_axis: str = "z"
    normals: int | None = None
    max_epochs: int | None = None
    batch_size: int | None = None
    lr: float | None = None
    callbacks: Any = None
    validation_fraction: float | None = None
    cache_size: float = 2000
    mixed_precision: bool = True
    device: Any = "cpu"
    random_state: Any = 0
    n_jobs: int | None = -1
    verbose: bool | int = False

    _presets: ClassVar[Presets]
    #: The module, then any that it passes keyword arguments on to.
    _modules: ClassVar[tuple[type[torch.nn.Module], ...]]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_option("preset", self.preset, self._presets)
        self._module_arguments()
        for name in _COUNTS:
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), 1)
        self._augmentations()
        check_flag("scale", self.scale)
        check_up_axis(self.up_axis)
        check_normals(self.normals)
        if self.lr is not None:
            check_positive("lr", self.lr)
        self._named_callbacks()
        if self.validation_fraction is not None:
            _check_share("validation_fraction", self.validation_fraction)
        valid = self.cache_size == 0 or is_positive(self.cache_size)
        require(valid, "cache_size", self.cache_size, "a number of megabytes, 0 or more")
        check_flag("mixed_precision", self.mixed_precision)
        check_seed(self.random_state)

    def _module_arguments(self) -> dict[str, Any]:
        """Give every size of the module, so that a pickle relies on no default."""
        arguments = {
            name: parameter.default
            for module in self._modules
            for name, parameter in signature(module).parameters.items()
            if parameter.kind is parameter.KEYWORD_ONLY and name not in _FOUND_IN_FIT
        } | self._presets[self.preset]["module"]
        given = {} if self.module_params is None else self.module_params
        valid = isinstance(given, dict) and given.keys() <= arguments.keys()
        require(valid, "module_params", given, f"None or a dict with keys from {list(arguments)}")
        for name, value in given.items():
            _check_module_argument(name, value)
        return arguments | given

    def _augmentations(self) -> list[str]:
        if is_among(self.augment, ["auto"]):
            return list(self._presets[self.preset]["augment"])
        if self.augment is None or self.augment is False:
            return []
        return some_of("augment", self.augment, AUGMENTATIONS)

    def _named_callbacks(self) -> list[tuple[str, Any]]:
        given = [] if self.callbacks is None else self.callbacks
        accepted = "None, or a list of skorch callbacks or of (name, callback)"
        require(isinstance(given, list | tuple), "callbacks", given, accepted)
        named = [
            item if isinstance(item, tuple) else (f"{type(item).__name__}_{place}", item)
            for place, item in enumerate(given)
        ]
        valid = all(len(pair) == 2 and isinstance(pair[1], Callback) for pair in named)
        require(valid, "callbacks", given, accepted)
        return named

    def _withheld_share(self) -> float:
        needed = any(_needs_validation(callback) for _, callback in self._named_callbacks())
        share = self.validation_fraction
        if needed and share == 0:
            raise ValueError(
                "A callback watches validation data, but validation_fraction is 0. "
                "Raise it, or monitor train_loss."
            )
        return _VALIDATION_FRACTION * needed if share is None else share

    def _resolved(self) -> dict[str, Any]:
        """Give the preset, with the parameters that were set in place of its own."""
        given = {name: getattr(self, name) for name in (*_COUNTS, "lr")}
        settings = self._presets[self.preset] | {k: v for k, v in given.items() if v is not None}
        settings["points_per_step"] = min(settings["points_per_step"], settings["n_points"])
        settings["module"] = self._module_arguments()
        return settings | {"augment": self._augmentations(), "block_size": None, "invariant": False}
