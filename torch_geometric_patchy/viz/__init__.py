"""Pictures. Each function draws inside `ax`, or on a new figure, and returns the figure."""

from .accuracy import plot_comparison
from .explanation import plot_explanation
from .fields import plot_field
from .filters import plot_filters, top_fields
from .motifs import Motifs, learn_motifs, plot_motifs

__all__ = [
    "Motifs",
    "learn_motifs",
    "plot_comparison",
    "plot_explanation",
    "plot_field",
    "plot_filters",
    "plot_motifs",
    "top_fields",
]
