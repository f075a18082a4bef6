"""Names that both the library and `patchy --help` need. This module imports nothing."""

LABELINGS = ("wl", "degree", "betweenness", "closeness", "pagerank", "eigenvector", "core")

DEFAULT_MODELS = ("pscn", "patchy", "gcn", "cheb", "gin", "mlp")
MODELS = (*DEFAULT_MODELS, "wl-svm", "field-logreg")

# The metrics of each task. The first is its default.
METRICS = {
    "classification": ("accuracy", "roc_auc"),
    "binary": ("roc_auc", "accuracy"),
    "regression": ("mae",),
}
