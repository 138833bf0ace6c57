"""Which device the steps inside a ``features`` run on."""

from copy import deepcopy
from functools import cache
from typing import Any

from sklearn.pipeline import Pipeline


def _is_ours(step: Any) -> bool:
    return hasattr(step, "_takes_gpu_clouds")


@cache
def _parameter_names(kind: Any) -> list[str]:
    return list(kind._get_param_names())


def _parts_of(step: Any) -> dict[str, Any]:
    """Give what ``set_params`` can reach inside a step.

    ``get_params`` reads signatures at every call, which takes as long as a small cloud does.
    """
    if type(step) is Pipeline:
        return dict(step.steps)
    if _is_ours(step):
        return {name: getattr(step, name) for name in _parameter_names(step.__class__)}
    return dict(step.get_params())


def _backends_in(features: Any, prefix: str = "") -> dict[str, Any]:
    """Give the ``backend`` of each of our estimators inside, by its name for ``set_params``."""
    if not hasattr(features, "get_params") or isinstance(features, type):
        return {}
    parts, found = _parts_of(features), {}
    if _is_ours(features) and "backend" in parts:
        found[f"{prefix}backend"] = features.backend
    for name, part in parts.items():
        found |= _backends_in(part, f"{prefix}{name}__")
    return found


def has_gpu_step(features: Any) -> bool:
    """Tell whether any step of ``features`` runs on the GPU."""
    return "cupy" in _backends_in(features).values()


def with_backends(features: Any, template: Any, backend: str = "cpu") -> Any:
    """Give ``features`` with the backends that ``template`` has now, or all on a GPU ``backend``.

    Fitted clones are stored for the CPU, as a ``template`` of None gives them, so that no
    model is tied to a device.
    """
    own, given = _backends_in(features), _backends_in(template)
    wanted = {name: given.get(name, backend) if backend == "cpu" else backend for name in own}
    return features if wanted == own else deepcopy(features).set_params(**wanted)


def steps_in(features: Any) -> list[Any]:
    """Give the steps that ``features`` runs, in order, with any pipelines opened."""
    if type(features) is Pipeline:
        return [step for _, part in features.steps for step in steps_in(part)]
    return [] if features is None or features == "passthrough" else [features]


def stays_on_gpu(features: Any) -> bool:
    """Tell whether every step of ``features`` takes clouds on the GPU."""
    return all(_is_ours(step) and step._takes_gpu_clouds for step in steps_in(features))
