"""What is predicted: reading the targets, and their loss and metric."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..arguments import check_choice
from ..choices import METRICS
from ..choices.metrics import SCORES


@dataclass(frozen=True)
class Task:
    """`kind` is a key of `METRICS`. Targets are class numbers, or rows with NaN where missing.

    `classes` has the value of `y` that each class number stands for.
    """

    kind: str
    metric: str
    out_channels: int
    on_nodes: bool
    classes: tuple[int, ...] = ()

    @property
    def sign(self) -> int:
        """1 if a higher score is better, and otherwise -1."""
        return -1 if self.kind == "regression" else 1

    def encode(self, y: Tensor) -> Tensor:
        """Rows of `y` as targets. A class that is not among `classes` becomes -1."""
        if self.kind != "classification":
            return y.float()
        is_class = y == torch.tensor(self.classes)
        return is_class.long().argmax(1).where(is_class.any(1), -1)

    def loss(self, out: Tensor, y: Tensor) -> Tensor:
        if out.shape != (len(y), self.out_channels):
            raise ValueError(
                f"The model must return shape {[len(y), self.out_channels]}, got {list(out.shape)}"
            )
        if self.kind == "classification":
            return functional.cross_entropy(out, y)
        known = ~y.isnan()
        measure = functional.mse_loss if self.metric == "rmse" else functional.l1_loss
        if self.kind == "binary":
            measure = functional.binary_cross_entropy_with_logits  # type: ignore[assignment]
        return (measure(out, y.nan_to_num(), reduction="none") * known).sum() / known.sum().clamp(1)

    def score(self, out: Tensor, y: Tensor) -> float:
        metric = SCORES[self.metric]
        if self.kind == "classification":
            if metric.of_classes:
                return float(metric.of_classes(y, out.argmax(1)))
            out, y = out.double().log_softmax(1), functional.one_hot(y, self.out_channels).float()
            if self.out_channels == 2:
                out, y = out[:, 1:] - out[:, :1], y[:, 1:]
        known = ~y.isnan()
        if at_once := metric.of_amounts or metric.of_labels:
            return float(at_once(y[known], out[known]))
        assert metric.of_column
        areas = [
            metric.of_column(y[rows, column], out[rows, column])
            for column, rows in enumerate(known.t())
            if len(y[rows, column].unique()) == 2
        ]
        if not areas:
            raise ValueError(f"{self.metric} needs both classes in each validation and test set")
        return float(sum(areas) / len(areas))


def read_targets(
    y: Tensor, kind: str | None, metric: str | None, on_nodes: bool
) -> tuple[Task, Tensor]:
    """Recognize the task of `y`, which has a row per example, and bring `y` into its form."""
    known = y[~y.isnan()]
    zero_or_one = bool(((known == 0) | (known == 1)).all())
    if kind is None:
        if metric in METRICS["regression"]:
            kind = "regression"
        elif y.size(1) == 1 and not y.is_floating_point():
            kind = "classification"
        else:
            kind = "binary" if zero_or_one else "regression"
    check_choice("task", kind, METRICS)
    metric = check_choice("metric", metric or METRICS[kind][0], METRICS[kind])
    if len(known) == 0 or known.isinf().any():
        raise ValueError("The targets 'y' must be finite, or NaN where some are missing")
    if kind == "classification":
        if y.size(1) != 1 or (y != y.long()).any():
            raise ValueError("Classification needs one whole number in 'y' for each example")
        if on_nodes and y.min() < 0:
            classes, numbers = y.clamp(min=-1).flatten().unique(return_inverse=True)
            classes, numbers = (
                classes[1:],
                numbers - 1,
            )  # Nodes with a negative class have no label.
        else:
            classes, numbers = y.flatten().unique(return_inverse=True)
        if len(classes) < 2:
            raise ValueError("Classification needs at least two classes in 'y'")
        return Task(kind, metric, len(classes), on_nodes, tuple(classes.long().tolist())), numbers
    if kind == "binary" and not zero_or_one:
        raise ValueError("Binary tasks need 0, 1, or NaN for a missing label, in 'y'")
    return Task(kind, metric, y.size(1), on_nodes), y.float()
