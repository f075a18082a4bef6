"""What is predicted: reading the targets, and their loss and metric."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..arguments import check_choice
from ..choices import METRICS
from ..choices.metrics import SCORES
from ..io.targets import labeled, narrowed, recognize_task

Names = list[str | None]


@dataclass(frozen=True)
class Task:
    """`kind` is a key of `METRICS`. Targets are class numbers, or rows with NaN where missing.

    `classes` has the value of `y` that each class number stands for. `negative` is the
    value that stands for "no" in a binary task, 0 or -1. The other of the two is a missing label.
    """

    kind: str
    metric: str
    out_channels: int
    on_nodes: bool
    classes: tuple[Any, ...] = ()
    negative: int = 0

    @property
    def sign(self) -> int:
        """1 if a higher score is better, and otherwise -1."""
        return -1 if self.kind == "regression" else 1

    def encode(self, y: Tensor | Names) -> Tensor:
        """Rows of `y` as targets. A class that is not among `classes` becomes -1."""
        if isinstance(y, list):
            numbers = {name: number for number, name in enumerate(self.classes)}
            return torch.tensor([numbers.get(name, -1) for name in y])
        if self.kind == "regression":
            return y.double() if y.itemsize == 8 or not y.is_floating_point() else y.float()
        if self.kind == "binary":
            return (y == 1).float().where((y == 1) | (y == self.negative), torch.nan)
        classes, values = torch.tensor(self.classes), y.flatten()
        numbers_found = torch.searchsorted(classes, values.long()).clamp(max=len(classes) - 1)
        return numbers_found.where(classes[numbers_found] == values, -1)

    def check_part(self, y: Tensor, name: str, is_training: bool) -> None:
        """Refuse a part of a split on which nothing can be learned, or scored."""
        if len(labeled(y)) == 0:
            raise ValueError(f"{name} has no labels")
        if self.kind == "classification" and (y < 0).any():
            raise ValueError(f"{name} lists an example that has no class in 'y'")
        columns = [column[~column.isnan()].unique() for column in y.reshape(len(y), -1).t()]
        if is_training and (empty := [i for i, values in enumerate(columns) if not len(values)]):
            raise ValueError(f"{name} has no labels in column {empty[0]} of 'y'")
        metric = SCORES[self.metric]
        is_by_column = not (metric.of_classes if self.classes else metric.of_labels)
        needs_two = self.kind != "regression" and (is_training or is_by_column)
        if needs_two and max(map(len, columns)) < 2:
            raise ValueError(
                f"{name} has only one class, but {'training' if is_training else metric.title} "
                f"needs two. Use fewer folds, or other splits."
            )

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
        return (
            measure(out, y.nan_to_num().to(out.dtype), reduction="none") * known
        ).sum() / known.sum().clamp(1)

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
        return float(sum(areas) / len(areas))

    def median_error(self, out: Tensor, y: Tensor) -> float | None:
        """Of a regression. A few outliers can make up much of a mean error."""
        return float(np.nanmedian((out - y).abs())) if self.kind == "regression" else None


def as_targets(y: Any) -> Tensor | Names:
    """A graph's `y` as numbers, or as a list of text. Blank text and None are no label."""
    if isinstance(y, Tensor):
        return y.detach().cpu()
    array = np.asarray(y)
    if array.dtype.kind in "biuf":
        return torch.as_tensor(array)
    cells = np.asarray(y, object).ravel().tolist()
    if any(isinstance(cell, str) for cell in cells):
        return [cell.strip() or None if isinstance(cell, str) else None for cell in cells]
    return torch.as_tensor(array.astype(np.float64))


def read_targets(
    y: Tensor | Names, kind: str | None, metric: str | None, on_nodes: bool
) -> tuple[Task, Tensor]:
    """Recognize the task of `y`, which has a row per example, and bring `y` into its form."""
    if kind is None and metric in METRICS["regression"]:
        kind = "regression"
    if isinstance(y, list):
        if kind not in (None, "classification"):
            raise ValueError(f"The targets 'y' are text, which cannot be those of a {kind} task")
        kind = "classification"
    elif y.isnan().all() or y.isinf().any():
        raise ValueError("The targets 'y' must be finite, or NaN where some are missing")
    elif kind is None:
        kind = recognize_task(y, on_nodes)
    metrics = METRICS[check_choice("task", kind, METRICS)]
    metric = check_choice("metric", metric or metrics[0], metrics)
    if isinstance(y, list) or kind == "classification":
        classes = _classes_of(y, on_nodes)
        task = Task(kind, metric, len(classes), on_nodes, classes)
    else:
        task = Task(
            kind, metric, y.size(1), on_nodes, (), _negative_of(y) if kind == "binary" else 0
        )
    targets = task.encode(y)
    return task, narrowed(targets) if kind == "regression" else targets


def _classes_of(y: Tensor | Names, on_nodes: bool) -> tuple[Any, ...]:
    classes: list[Any]
    if isinstance(y, list):
        classes = sorted({name for name in y if name is not None})
    else:
        known = y[~y.isnan()]
        if y.size(1) != 1 or (known != known.long()).any():
            raise ValueError("Classification needs one whole number in 'y' for each example")
        classes = known.long().unique().tolist()
        if on_nodes and classes != [-1, 1]:
            classes = [value for value in classes if value >= 0]  # The other nodes have no label.
    if len(classes) < 2:
        raise ValueError("Classification needs at least two classes in 'y'")
    return tuple(classes)


def _negative_of(y: Tensor) -> int:
    values = set(y[~y.isnan()].unique().tolist())
    if not values <= {-1, 0, 1}:
        raise ValueError("Binary tasks need 0, 1, or NaN for a missing label, in 'y'")
    return -1 if values == {-1, 1} else 0
