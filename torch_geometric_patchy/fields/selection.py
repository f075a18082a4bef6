"""Selection: which nodes are roots. A width takes every `stride`-th node of the label order."""

from .runtime.arrays import Int32s
from .runtime.jit import anywhere

# Widths with a meaning of their own, since a kernel cannot take None without a second compilation.
EVERY_NODE, NO_FIELDS = -1, 0


@anywhere
def num_fields(num_nodes: int, width: int) -> int:
    return num_nodes if width == EVERY_NODE else width


@anywhere
def num_roots(num_nodes: int, width: int, stride: int) -> int:
    """The fields after this many are empty."""
    return num_nodes if width == EVERY_NODE else min(width, (num_nodes - 1) // stride + 1)


@anywhere
def place_of_root(field: int, width: int, stride: int, places: Int32s) -> int:
    return places[field] if width == EVERY_NODE else field * stride
