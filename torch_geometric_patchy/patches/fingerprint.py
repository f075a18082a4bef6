"""A 64-bit hash of a graph's edges that ignores their order. It is part of the stored format."""

from typing import Any

import numpy as np
from torch import Tensor

from ..fields.runtime.arrays import Int64s
from ..fields.runtime.jit import anywhere, kernel
from .eager import as_array, is_eager_cpu
from .offsets import sums_before


@anywhere
def edge_hash(source: Any, target: Any) -> Any:
    """For integers in a kernel and for tensors alike. Both wrap around at 64 bits."""
    # Each odd multiplier spreads low bits upward, and each shift folds the high ones back.
    mixed = (source << 32 | target) * 0x2545F4914F6CDD1D + 1
    mixed = (mixed ^ mixed >> 29) * 0x5851F42D4C957F2D
    return mixed ^ mixed >> 32


def edges_match(edge_index: Tensor, sizes: Tensor, hashes: Tensor, num_nodes: int) -> Tensor | bool:
    """Whether `edge_index` is the batch of graphs that have these node counts and hashes.

    Each graph's hash is multiplied by an odd number that says where the graph starts, so that one
    sum also notices graphs that changed places.
    """
    if is_eager_cpu(edge_index):
        source, target = as_array(edge_index, np.int64)
        return _edges_match(source, target, as_array(sizes), as_array(hashes), num_nodes)
    starts = sizes.cumsum(0) - sizes
    source, target = edge_index.long()
    start = sums_before(sizes, sizes, num_nodes)
    start = start.index_select(0, source.clamp(0, num_nodes - 1))
    found = edge_hash(source - start, target - start) * (2 * start + 1)
    return found.sum() == (hashes * (2 * starts + 1)).sum()


@kernel
def _edges_match(
    source: Int64s, target: Int64s, sizes: Int64s, hashes: Int64s, num_nodes: int
) -> bool:
    start_of = np.empty(num_nodes, np.int32)
    start = total = 0
    for g in range(len(sizes)):
        if not 0 <= sizes[g] <= num_nodes - start:
            return False
        for node in range(start, start + sizes[g]):
            start_of[node] = start
        total -= hashes[g] * (2 * start + 1)
        start += sizes[g]
    for e in range(len(source)):
        if not (0 <= source[e] < num_nodes and 0 <= target[e] < num_nodes):
            return False
        start = start_of[source[e]]
        total += edge_hash(source[e] - start, target[e] - start) * (2 * start + 1)
    return total == 0
