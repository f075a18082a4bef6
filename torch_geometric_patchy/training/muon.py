"""`Muon`."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor
from torch.nn import Embedding, Module

from ..nn.heads import WideHead

# A quintic that drives singular values to about 1 in five rounds (Jordan et al., 2024).
_COEFFICIENTS, _ROUNDS, _MOMENTUM = (3.4445, -4.7750, 2.0315), 5, 0.95
_ADAM_UPDATE_SIZE = 0.2
_NARROWEST_MATRIX = 8


class Muon(torch.optim.AdamW):
    """Muon for a network's matrices, and AdamW without decay for its other parameters.

    The matrices take the steps of `torch.optim.Muon(adjust_lr_fn="match_rms_adamw")`. That one
    works on them one at a time and in bfloat16, which many processors emulate, so on a CPU it can
    cost as much as the rest of a step. This one takes all of a shape at once, in float32.
    Embeddings and narrow matrices, such as most output layers, count as other parameters.
    A wide head takes AdamW's steps at half the rate, since Muon's would cost several times its own.
    """

    def __init__(self, model: Module, lr: float = 0.01, weight_decay: float = 0.05) -> None:
        embeddings = {id(part.weight) for part in model.modules() if isinstance(part, Embedding)}
        heads = [part for part in model.modules() if isinstance(part, WideHead)]
        in_heads = {id(weight) for head in heads for weight in head.parameters()}
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        of_heads: list[Tensor] = []
        for weight in filter(lambda weight: weight.requires_grad, model.parameters()):
            is_matrix = weight.dim() == 2 and min(weight.shape) >= _NARROWEST_MATRIX
            group = matrices if is_matrix and id(weight) not in embeddings else others
            (of_heads if is_matrix and id(weight) in in_heads else group).append(weight)
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0}]
        if of_heads:
            groups.append({"params": of_heads, "lr": lr / 2})
        super().__init__(groups, lr, weight_decay=weight_decay, fused=True)

    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        group, alike = self.param_groups[0], defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                alike[weight.shape, weight.dtype, weight.device].append(weight)
        for weights in alike.values():
            self._update(weights, group["lr"], group["weight_decay"])
        matrices, group["params"] = group["params"], []  # Hides them from AdamW.
        try:
            super().step()
        finally:
            group["params"] = matrices
        return loss

    @torch.no_grad()
    def _update(self, weights: list[Any], lr: float, decay: float) -> None:
        gradients = [weight.grad for weight in weights]
        for weight in weights:
            if not self.state[weight]:
                # AdamW looks for "step" when it loads a state.
                self.state[weight].update(step=torch.zeros(()), exp_avg=torch.zeros_like(weight))
        averages = [self.state[weight]["exp_avg"] for weight in weights]
        torch._foreach_lerp_(averages, gradients, 1 - _MOMENTUM)
        steps = _orthogonal(torch.stack(gradients).lerp(torch.stack(averages), _MOMENTUM).float())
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
