"""The labelings, models and metrics that have names.

Nothing here imports torch, so that `patchy --help` can list them at once.
"""

from ..fields.labeling.names import LABELINGS
from .metrics import METRICS, metric_label
from .models import DEFAULT_MODELS, MODELS, NEED_GRAPHS, NETWORKS

__all__ = [
    "DEFAULT_MODELS",
    "LABELINGS",
    "METRICS",
    "MODELS",
    "NEED_GRAPHS",
    "NETWORKS",
    "metric_label",
]
