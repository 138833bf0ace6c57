"""Which device the steps inside a ``features`` run on."""

from copy import deepcopy
from typing import Any

from sklearn.pipeline import Pipeline


def _is_ours(step: Any) -> bool:
    return hasattr(step, "_takes_gpu_clouds")


def _backends_in(features: Any) -> dict[str, Any]:
    """Give the ``backend`` of each of our estimators inside, by its name for ``set_params``."""
    inside = features.get_params() if hasattr(features, "get_params") else {}
    steps = {"": features} | {f"{name}__": value for name, value in inside.items()}
    return {
        f"{prefix}backend": step.backend
        for prefix, step in steps.items()
        if _is_ours(step) and f"{prefix}backend" in inside
    }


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


def stays_on_gpu(features: Any) -> bool:
    """Tell whether every step of ``features`` takes clouds on the GPU."""
    if type(features) is Pipeline:
        return all(stays_on_gpu(step) for _, step in features.steps)
    if _is_ours(features):
        return bool(features._takes_gpu_clouds)
    return features is None or features == "passthrough"
