"""An optimizer that gets far in few steps."""

from typing import Any

import torch
from torch import Tensor

# Keller Jordan's Newton-Schulz coefficients, which push every singular value towards 1.
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 4
_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.99
_NARROWEST = 16
# Muon's steps are brought to the usual size of Adam's, so that one rate serves both.
_ADAM_SIZE = 0.2


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    first, third, fifth = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=third, alpha=fifth)
        matrix = torch.addmm(matrix, factor, matrix, beta=first)
    return matrix


class Muon(torch.optim.Optimizer):
    """Muon for weight matrices, and Adam for the other parameters.

    ``torch.optim.Muon`` refuses those, and always works in bfloat16, which most CPUs emulate.
    """

    def __init__(self, params: Any, lr: float, weight_decay: float, bfloat16: bool) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, "bfloat16": bfloat16})

    @torch.no_grad()
    def step(self, closure: Any) -> Any:  # type: ignore[override]
        with torch.enable_grad():
            loss = closure()
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    self._update(weight, weight.grad, group)
        return loss

    def _update(self, weight: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state, rate = self.state[weight], group["lr"]
        if not state:
            state.update(step=0, mean=torch.zeros_like(weight), square=torch.zeros_like(weight))
        state["step"] += 1
        mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
        if weight.ndim == 2 and min(weight.shape) >= _NARROWEST:
            ahead = gradient.lerp(mean, _MOMENTUM)
            update = _orthogonalised(ahead.bfloat16() if group["bfloat16"] else ahead)
            weight.mul_(1 - rate * group["weight_decay"])
            weight.add_(update, alpha=-rate * _ADAM_SIZE * max(weight.shape) ** 0.5)
        else:
            square = state["square"].lerp_(gradient.square(), 1 - _SQUARE_MOMENTUM)
            size = (square / (1 - _SQUARE_MOMENTUM ** state["step"])).sqrt_().add_(1e-8)
            weight.addcdiv_(mean, size, value=-rate / (1 - _MOMENTUM ** state["step"]))
