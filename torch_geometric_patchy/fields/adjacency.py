"""The forms in which kernels hold one graph's edges."""

from typing import NamedTuple

import numpy as np

from .runtime.arrays import Int32s, Int64s
from .runtime.jit import allocating, in_place
from .runtime.memory import accumulate, empty, prefetch, zeros

OUT, IN, BOTH = 1, 2, 3
_AHEAD = 24


class Adjacency(NamedTuple):
    """Each node's distinct neighbors in ascending order, whichever way the edges point.

    The arcs of node `v` are `first[v]` to `first[v + 1]`. The `kind` of an arc is `OUT`, `IN` or
    `BOTH`, as `v` sees it, until `canonical/edge_colors.py` refines the kinds by edge attributes.
    """

    first: Int32s
    neighbor: Int32s
    kind: Int32s


class OwnedEdges(NamedTuple):
    """Each edge once, at its end of lower degree, so that a hub's list is short.

    `edge` is twice the edge's id, plus 1 where the owner is its target.
    """

    first: Int32s
    other: Int32s
    edge: Int32s


@in_place
def prefetch_arcs(graph: Adjacency, nodes: Int32s, at: int, stop: int) -> None:
    """Prepare for a walk over the arcs of `nodes[at:stop]`."""
    if at + 8 < stop:
        prefetch(graph.first, nodes[at + 8])
        prefetch(graph.neighbor, graph.first[nodes[at + 4]])
        prefetch(graph.kind, graph.first[nodes[at + 4]])


@allocating
def _degrees(num_nodes: int, source: Int64s, target: Int64s) -> Int32s:
    degree = zeros(num_nodes + 1)
    for e in range(len(source)):
        degree[source[e]] += 1
        degree[target[e]] += 1
    return degree


@allocating
def build_adjacency(num_nodes: int, source: Int64s, target: Int64s) -> tuple[Adjacency, bool]:
    """Return the graph without self-loops and repeated edges, and whether it is undirected."""
    first = _degrees(num_nodes, source, target)
    accumulate(first)
    stop = empty(num_nodes, np.int32)
    for v in range(num_nodes):
        stop[v] = first[v]
    ends = empty(2 * len(source), np.int32)  # Twice the other node, plus 1 if the edge leaves.
    for e in range(len(source)):
        u, v = source[e], target[e]
        ends[stop[u]] = 2 * v + 1
        stop[u] += 1
        ends[stop[v]] = 2 * u
        stop[v] += 1

    # Transposing sorts each list and brings repeats together.
    neighbor = empty(len(ends), np.int32)
    kind = empty(len(ends), np.int32)
    for v in range(num_nodes):
        stop[v] = first[v]
    for u in range(num_nodes):
        for i in range(first[u], first[u + 1]):
            soon = stop[ends[min(i + _AHEAD, len(ends) - 1)] >> 1]
            prefetch(neighbor, soon - 1)
            prefetch(kind, soon - 1)
            v, seen_from_v = ends[i] >> 1, OUT + (ends[i] & 1)
            arc = stop[v]
            if arc > first[v] and neighbor[arc - 1] == u:
                kind[arc - 1] |= seen_from_v
            elif v != u:
                neighbor[arc], kind[arc] = u, seen_from_v
                stop[v] = arc + 1

    count = 0
    common = BOTH
    for v in range(num_nodes):
        start, first[v] = first[v], count
        for i in range(start, stop[v]):
            neighbor[count], kind[count] = neighbor[i], kind[i]
            common &= kind[i]
            count += 1
    first[num_nodes] = count
    return Adjacency(first, neighbor, kind), common == BOTH


@allocating
def own_edges(num_nodes: int, source: Int64s, target: Int64s) -> OwnedEdges:
    degree = _degrees(num_nodes, source, target)
    first = zeros(num_nodes + 2)
    flipped = empty(len(source), np.int32)
    for e in range(len(source)):
        u, v = source[e], target[e]
        flipped[e] = degree[v] < degree[u]
        first[(v if flipped[e] else u) + 1] += 1
    accumulate(first)
    other = empty(len(source), np.int32)
    edge = empty(len(source), np.int32)
    for e in range(len(source)):
        u, v = source[e], target[e]
        owner = v if flipped[e] else u
        at = first[owner + 1]
        other[at], edge[at] = u + v - owner, 2 * e + flipped[e]
        first[owner + 1] = at + 1
    return OwnedEdges(first, other, edge)
