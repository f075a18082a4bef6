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
from .muon import Muon

OPTIMIZER_KEYS = ("optimizer", "lr", "weight_decay", "l2", "schedule", "matmul_precision")
_WEIGHT_DECAY = 0.01
_WARM_UP_SHARE, _FINAL_RATE, _AVERAGED_SHARE = 0.1, 0.3, 0.2
_LINEAR_WARM_UP_SHARE = 0.03
_PRECISIONS = ("highest", "high", "medium")


class Optimization:
    """Adam or Muon with warm-up, cosine decay and averaged weights, or the paper's plain RMSprop.

    `weight_decay` is decoupled, and 0.01 by default. `l2` is instead Adam's penalty on the
    matrices, beside the summed loss, so it fades as the training set grows. Call `step` with each
    batch's loss. A framework that steps `optimizer` and `scheduler` itself keeps the average too.

    With `schedule="linear"` the rate falls to zero, which leaves no noise to average away.
    `matmul_precision` is a value for `torch.set_float32_matmul_precision`, and holds in `training`.
    """

    def __init__(
        self,
        model: Module,
        steps: int,
        examples: int,
        optimizer: str = "adam",
        lr: float = 5e-3,
        weight_decay: float | None = None,
        l2: float | None = None,
        schedule: str = "cosine",
        matmul_precision: str | None = None,
    ) -> None:
        if matmul_precision is not None:
            check_choice("matmul_precision", matmul_precision, _PRECISIONS, also="None")
        self._matmul_precision = matmul_precision
        is_plain = check_choice("optimizer", optimizer, ("adam", "muon", "rmsprop")) == "rmsprop"
        if optimizer == "muon" and l2 is not None:
            raise ValueError("Muon takes 'weight_decay', not 'l2'")
        if weight_decay is not None and (is_plain or l2 is not None):
            raise ValueError(
                "RMSprop takes 'l2', not 'weight_decay'"
                if is_plain
                else "Set 'weight_decay' or 'l2', not both"
            )
        weight_decay = _WEIGHT_DECAY if weight_decay is None else weight_decay
        rate = _SCHEDULES[check_choice("schedule", schedule, _SCHEDULES)]
        weights: list[Tensor] = [weight for weight in model.parameters() if weight.requires_grad]
        self._averaged: list[Tensor] = [] if is_plain or schedule == "linear" else weights
        self._averages = [weight.detach().clone() for weight in self._averaged]
        penalized: list[dict[str, Any]] = [
            {
                "params": [weight for weight in weights if weight.dim() > 1],
                "weight_decay": (l2 or 0) / examples,
            },
            {"params": [weight for weight in weights if weight.dim() <= 1]},
        ]
        self.optimizer: Optimizer
        if is_plain:
            self.optimizer = RMSprop(penalized, lr, 0.9)
        elif optimizer == "muon":
            self.optimizer = Muon(model, lr, weight_decay)
        elif l2 is None:
            self.optimizer = AdamW(weights, lr, weight_decay=weight_decay, fused=True)
        else:
            self.optimizer = Adam(penalized, lr, fused=True)
        self.scheduler = LambdaLR(
            self.optimizer, lambda step: 1.0 if is_plain else rate(step, steps)
        )
        self._step_of_average = -1
        if self._averaged:
            self.optimizer.register_step_post_hook(self._update_average)

    @contextmanager
    def training(self) -> Iterator[None]:
        """Goes around the steps alone, so that a model is scored as it will later predict."""
        if self._matmul_precision is None:
            yield
            return
        outside = torch.get_float32_matmul_precision()
        torch.set_float32_matmul_precision(self._matmul_precision)
        try:
            yield
        finally:
            torch.set_float32_matmul_precision(outside)

    def step(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.scheduler.step()

    @torch.no_grad()
    def _update_average(self, *_: object) -> None:
        """The average looks back over a fixed share of the steps so far, so it never lags far."""
        # Torch may run a hook twice for an optimizer that extends another.
        if self._step_of_average != (step := self.scheduler.last_epoch):
            self._step_of_average, window = step, max(1, _AVERAGED_SHARE * (step + 1))
            torch._foreach_lerp_(self._averages, self._averaged, 1 / window)

    def state_dict(self) -> dict[str, Any]:
        return {
            "optimizer": self.optimizer.state_dict(),
            "scheduler": self.scheduler.state_dict(),
            "averages": self._averages,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state["optimizer"])
        self.scheduler.load_state_dict(state["scheduler"])
        _copy(state["averages"], self._averages)

    def take_average(self) -> None:
        """Give the model its averaged weights for good."""
        _copy(self._averages, self._averaged)

    @contextmanager
    def averaged_weights(self) -> Iterator[None]:
        """Give the model its averaged weights for a while."""
        latest = [weight.detach().clone() for weight in self._averaged]
        self.take_average()
        try:
            yield
        finally:
            _copy(latest, self._averaged)


@torch.no_grad()
def _copy(values: list[Tensor], into: list[Tensor]) -> None:
    for value, tensor in zip(values, into, strict=True):
        tensor.copy_(value)


def _cosine(step: int, steps: int) -> float:
    decay = _FINAL_RATE + (1 - _FINAL_RATE) * (1 + math.cos(math.pi * step / steps)) / 2
    return min((step + 1) / (_WARM_UP_SHARE * steps), decay)


def _linear(step: int, steps: int) -> float:
    return max(0, min((step + 1) / (_LINEAR_WARM_UP_SHARE * steps + 1), 1 - step / steps))


_SCHEDULES = {"cosine": _cosine, "linear": _linear}
