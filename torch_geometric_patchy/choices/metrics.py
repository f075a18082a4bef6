"""The metrics. An entry of `SCORES` is all that a new one needs."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

Score = Callable[[Any, Any], Any]


class Metric(NamedTuple):
    """Each function takes the known targets and the outputs, as tensors.

    Attributes:
        of_amounts: Scores a regression.
        of_classes: Scores class numbers against the predicted ones.
        of_column: Scores one column of 0 and 1 against logits. The columns that have both values
            are averaged. Without `of_classes`, each class is such a column.
        of_labels: Scores all 0s and 1s against logits at once, in place of `of_column`.
    """

    title: str
    of_amounts: Score | None = None
    of_classes: Score | None = None
    of_column: Score | None = None
    of_labels: Score | None = None


def _sklearn(name: str, **options: Any) -> Score:
    return lambda y, out: getattr(import_module("sklearn.metrics"), name)(y, out, **options)


def _accuracy(y: Any, predicted: Any) -> Any:
    return (y == predicted).double().mean()


_macro_f1 = _sklearn("f1_score", average="macro", zero_division=0)

SCORES = {
    "accuracy": Metric(
        "accuracy", of_classes=_accuracy, of_labels=lambda y, out: _accuracy(y, out > 0)
    ),
    "roc_auc": Metric("ROC-AUC", of_column=_sklearn("roc_auc_score")),
    "average_precision": Metric("average precision", of_column=_sklearn("average_precision_score")),
    "macro_f1": Metric(
        "macro F1", of_classes=_macro_f1, of_column=lambda y, out: _macro_f1(y > 0, out > 0)
    ),
    "mae": Metric("MAE", of_amounts=lambda y, out: (out - y).abs().mean()),
    "rmse": Metric("RMSE", of_amounts=lambda y, out: (out - y).square().mean().sqrt()),
}

_FOR_AMOUNTS = tuple(name for name, metric in SCORES.items() if metric.of_amounts)
_FOR_CLASSES = tuple(name for name in SCORES if name not in _FOR_AMOUNTS)
# The metrics of each task. The first is its default.
METRICS = {
    "classification": _FOR_CLASSES,
    "binary": tuple(dict.fromkeys(("roc_auc", *_FOR_CLASSES))),
    "regression": _FOR_AMOUNTS,
}


def metric_label(settings: Mapping[str, str]) -> tuple[str, int, int]:
    """The name of the scores, the factor by which to show them, and their decimal places."""
    metric = SCORES[settings["metric"]]
    label = f"{settings['scored_on']} {metric.title}"
    return (label, 1, 3) if metric.of_amounts else (f"{label} (%)", 100, 1)
