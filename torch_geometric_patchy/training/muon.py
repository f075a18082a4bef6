"""`Muon`."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

# A quintic that drives singular values to about 1 in five rounds (Jordan et al., 2024).
_COEFFICIENTS, _ROUNDS = (3.4445, -4.7750, 2.0315), 5
_ADAM_UPDATE_SIZE = 0.2


class Muon(torch.optim.Optimizer):
    """`torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`, for small networks on a CPU.

    Torch's takes the matrices one at a time and in bfloat16, which many processors emulate. That
    can cost as much as the rest of a step. This one takes all of a shape at once, in float32.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
    ) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})
        if any(weight.dim() != 2 for group in self.param_groups for weight in group["params"]):
            raise ValueError("Muon is for matrices. Give the other parameters to AdamW.")

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        for group in self.param_groups:
            alike = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    alike[weight.shape, weight.dtype, weight.device].append(weight)
            for weights in alike.values():
                self._update(weights, group["lr"], group["weight_decay"], group["momentum"])
        return loss

    def _update(self, weights: list[Any], lr: float, decay: float, momentum: float) -> None:
        gradients = [weight.grad for weight in weights]
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        averages = [self.state[weight]["momentum_buffer"] for weight in weights]
        torch._foreach_lerp_(averages, gradients, 1 - momentum)
        steps = _orthogonal(torch.stack(gradients).lerp(torch.stack(averages), momentum).float())
        torch._foreach_mul_(weights, 1 - lr * decay)
        size = _ADAM_UPDATE_SIZE * max(weights[0].shape) ** 0.5
        torch._foreach_add_(weights, steps.unbind(), alpha=-lr * size)


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.size(1) > matrices.size(2):
        return _orthogonal(matrices.mT).mT
    linear, cubic, quintic = _COEFFICIENTS
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ROUNDS):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=linear)
    return matrices
