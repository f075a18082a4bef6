"""Compare models on the same splits, with the same budget."""

from ..training import Candidate, Context
from .comparison import compare
from .models import named_model
from .results import format_table

__all__ = ["Candidate", "Context", "compare", "format_table", "named_model"]
