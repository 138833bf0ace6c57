"""Which device the steps inside a ``features`` run on."""

from copy import deepcopy
from typing import Any

from sklearn.pipeline import Pipeline

from ._base import CloudEstimator


def _backends_in(features: Any) -> dict[str, Any]:
    """Give the ``backend`` of each of our estimators inside, by its name for ``set_params``."""
    inside = features.get_params() if hasattr(features, "get_params") else {}
    steps = {"": features} | {f"{name}__": value for name, value in inside.items()}
    return {
        f"{prefix}backend": step.backend
        for prefix, step in steps.items()
        if isinstance(step, CloudEstimator) and f"{prefix}backend" in inside
    }


def with_backends(features: Any, template: Any, backend: str = "cpu") -> Any:
    """Give ``features`` with the backends that ``template`` has now, or all on a GPU ``backend``.

    A fitted clone would otherwise be tied to the device that it was fitted on.
    """
    own, given = _backends_in(features), _backends_in(template)
    wanted = {name: given.get(name, backend) if backend == "cpu" else backend for name in own}
    return features if wanted == own else deepcopy(features).set_params(**wanted)


def stays_on_gpu(features: Any) -> bool:
    """Tell whether every step of ``features`` takes clouds on the GPU."""
    if type(features) is Pipeline:
        return all(stays_on_gpu(step) for _, step in features.steps)
    if isinstance(features, CloudEstimator):
        return features.backend == "cupy"
    return features is None or features == "passthrough"
