"""What self-loops and edge attributes add to a coloring."""

import numpy as np

from ..adjacency import Adjacency
from ..labeling.partition import (
    NUM_ITEMS,
    Partition,
    is_tied,
    new_partition,
    rank_of,
    split_by_hits,
)
from ..runtime.arrays import Int32s, Int64s
from ..runtime.jit import allocating, in_place, optimized_by_caller
from ..runtime.memory import empty, zeros
from ..runtime.sorting import ITEM, rank_by_rows


@in_place
def _find_arc(graph: Adjacency, node: int, neighbor: int) -> int:
    low, high = graph.first[node], graph.first[node + 1] - 1
    while low < high:
        middle = (low + high) >> 1
        if graph.neighbor[middle] < neighbor:
            low = middle + 1
        else:
            high = middle
    return low


@allocating
@optimized_by_caller
def split_by_edges(
    graph: Adjacency, partition: Partition, source: Int64s, target: Int64s, edge_rows: Int32s
) -> None:
    """Split cells by self-loops, and give arcs the same kind only if their attributes agree.

    With attributes, repeated edges add up and so are counted. Without, they mean nothing.
    """
    size = partition.counts[NUM_ITEMS]
    has_rows = edge_rows.shape[1] > 0
    edges = empty(len(source), np.int64)
    looped = zeros(size)
    count = 0
    for e in range(len(source)):
        u, v = source[e], target[e]
        if has_rows or (u == v and not looped[u]):
            looped[u] = 1
            edges[count] = e
            count += is_tied(partition, u) or is_tied(partition, v)
    if has_rows:
        rank_by_rows(edges, count, edge_rows)

    # For each value in turn, the arcs that arrive with it and then those that leave. If all values
    # are equal, the new kinds stand in the same order as OUT, IN and BOTH.
    hits = empty(2 * count, np.int64)
    num_loops = num_hits = start = 0
    while start < count:
        rank = edges[start] >> 32
        stop = start
        while stop < count and edges[stop] >> 32 == rank:
            stop += 1
        for leaving in range(2):
            for i in range(start, stop):
                u, v = source[edges[i] & ITEM], target[edges[i] & ITEM]
                if u != v:
                    arc = _find_arc(graph, u if leaving else v, v if leaving else u)
                    hits[num_hits] = (2 * rank + leaving) << 32 | arc
                    num_hits += 1
                elif leaving:
                    edges[num_loops] = rank << 32 | u
                    num_loops += 1
        start = stop

    split_by_hits(partition, edges, num_loops, 1)
    if num_hits:
        arcs = new_partition(graph.first[size])
        split_by_hits(arcs, hits, num_hits, -1)
        for arc in range(graph.first[size]):
            graph.kind[arc] = 1 + rank_of(arcs, arc)
