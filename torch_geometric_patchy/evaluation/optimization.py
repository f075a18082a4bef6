"""How a network's weights change in training, and which weights are scored."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.optim import Adam, AdamW, Optimizer, RMSprop
from torch.optim.lr_scheduler import LambdaLR

from ..arguments import check_choice

_WARM_UP_SHARE, _FINAL_RATE, _AVERAGED_SHARE = 0.1, 0.3, 0.2


class Optimization:
    """Adam with warm-up, cosine decay and averaged weights, or the paper's plain RMSprop.

    `weight_decay` is AdamW's. `l2` is instead a penalty on the matrices, beside the summed loss, so
    it fades as the training set grows.
    """

    def __init__(
        self,
        model: Module,
        steps: int,
        examples: int,
        optimizer: str = "adam",
        lr: float = 5e-3,
        weight_decay: float = 0.01,
        l2: float | None = None,
    ) -> None:
        is_plain = check_choice("optimizer", optimizer, ("adam", "rmsprop")) == "rmsprop"
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        self._averaged = [] if is_plain else weights
        self._averages = [weight.detach().clone() for weight in self._averaged]
        penalized: list[dict[str, Any]] = [
            {
                "params": [weight for weight in weights if weight.dim() > 1],
                "weight_decay": (l2 or 0) / examples,
            },
            {"params": [weight for weight in weights if weight.dim() <= 1]},
        ]
        self._optimizer: Optimizer
        if is_plain:
            self._optimizer = RMSprop(penalized, lr, 0.9)
        elif l2 is None:
            self._optimizer = AdamW(weights, lr, weight_decay=weight_decay, fused=True)
        else:
            self._optimizer = Adam(penalized, lr, fused=True)
        self._schedule = LambdaLR(
            self._optimizer, lambda step: 1.0 if is_plain else _rate(step, steps)
        )

    def step(self, loss: Tensor) -> None:
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        self._schedule.step()
        # The average looks back over a fixed share of the steps so far, so it never lags far.
        window = max(1, _AVERAGED_SHARE * self._schedule.last_epoch)
        for average, weight in zip(self._averages, self._averaged, strict=True):
            average.lerp_(weight.detach(), 1 / window)

    @contextmanager
    def averaged_weights(self) -> Iterator[None]:
        """Give the model its averaged weights for a while."""
        latest = [weight.detach().clone() for weight in self._averaged]
        self._load(self._averages)
        yield
        self._load(latest)

    @torch.no_grad()
    def _load(self, values: list[Tensor]) -> None:
        for weight, value in zip(self._averaged, values, strict=True):
            weight.copy_(value)


def _rate(step: int, steps: int) -> float:
    decay = _FINAL_RATE + (1 - _FINAL_RATE) * (1 + math.cos(math.pi * step / steps)) / 2
    return min((step + 1) / (_WARM_UP_SHARE * steps), decay)
