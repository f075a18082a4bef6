"""The names of labelings, models and metrics. It imports nothing, so `patchy --help` may use it."""

LABELINGS = ("wl", "degree", "betweenness", "closeness", "pagerank", "eigenvector", "core")

DEFAULT_MODELS = ("role", "pscn", "patchy", "gcn", "cheb", "gin", "mlp")
NETWORKS = (*DEFAULT_MODELS, "gine-rwse", "sage", "gat")
MODELS = (*NETWORKS, "wl-svm", "field-logreg")
NEED_GRAPHS = ("pscn", "gine-rwse", "wl-svm")

# The metrics of each task. The first is its default.
METRICS = {
    "classification": ("accuracy", "roc_auc", "average_precision", "macro_f1"),
    "binary": ("roc_auc", "accuracy", "average_precision", "macro_f1"),
    "regression": ("mae", "rmse"),
}
_TITLES = {"roc_auc": "ROC-AUC", "average_precision": "average precision", "macro_f1": "macro F1"}


def metric_label(settings: dict[str, str]) -> tuple[str, int, int]:
    """The name of the scores, the factor by which to show them, and their decimal places."""
    scored_on, metric = settings["scored_on"], settings["metric"]
    if metric in METRICS["regression"]:
        return f"{scored_on} {metric.upper()}", 1, 3
    return f"{scored_on} {_TITLES.get(metric, metric)} (%)", 100, 1
