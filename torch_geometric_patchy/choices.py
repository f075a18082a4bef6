"""The names of labelings, models and metrics. It imports nothing, so `patchy --help` may use it."""

LABELINGS = ("wl", "degree", "betweenness", "closeness", "pagerank", "eigenvector", "core")

DEFAULT_MODELS = ("pscn", "patchy", "gcn", "cheb", "gin", "mlp")
MODELS = (*DEFAULT_MODELS, "wl-svm", "field-logreg")

# The metrics of each task. The first is its default.
METRICS = {
    "classification": ("accuracy", "roc_auc"),
    "binary": ("roc_auc", "accuracy"),
    "regression": ("mae",),
}


def metric_label(settings: dict[str, str]) -> tuple[str, int, int]:
    """The name of the scores, the factor by which to show them, and their decimal places."""
    scored_on, metric = settings["scored_on"], settings["metric"]
    if metric == "mae":
        return f"{scored_on} MAE", 1, 3
    return f"{scored_on} {'ROC-AUC' if metric == 'roc_auc' else metric} (%)", 100, 1
