"""Whole neighborhoods, before the cut to `k` nodes, and the subgraphs that they induce."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..adjacency import build_adjacency
from ..graphs import GraphSet
from ..runtime.arrays import Int32s, Int64s
from ..runtime.jit import kernel
from ..runtime.memory import zeros
from ..settings import FOLLOW
from .links import find_links
from .search import assemble, build_reach

_WORK_PER_CHUNK = 1 << 22


class Neighborhoods(NamedTuple):
    """Neighborhood `i` is `nodes[ptr[i] : ptr[i + 1]]`, at `hops` from its first node."""

    ptr: Int64s
    nodes: Int32s
    hops: Int32s

    def owners(self) -> Int64s:
        return np.repeat(np.arange(len(self.ptr) - 1), np.diff(self.ptr))

    def positions(self) -> Int64s:
        return np.arange(len(self.nodes)) - self.ptr[self.owners()]


def assemble_neighborhoods(
    graph: GraphSet, places: Int32s, roots: Int64s, k: int, direction: str
) -> Iterator[Neighborhoods]:
    """Yield the neighborhoods of `roots` in one graph, as many at a time as is safe for memory."""
    order = np.empty_like(places)
    order[places] = np.arange(len(places))
    budget = max(_WORK_PER_CHUNK, 4 * (len(places) + len(graph.source)))
    while len(roots):
        ptr = np.zeros(len(roots) + 1, np.int64)
        nodes, hops = np.empty((2, budget + len(places) + k + 1), np.int32)
        done = _fill_neighborhoods(
            graph.source,
            graph.target,
            order,
            places,
            FOLLOW[direction],
            roots,
            k,
            budget,
            ptr,
            nodes,
            hops,
        )
        yield Neighborhoods(ptr[: done + 1], order[nodes[: ptr[done]]], hops[: ptr[done]].copy())
        roots = roots[done:]


@kernel
def _fill_neighborhoods(
    source: Int64s,
    target: Int64s,
    order: Int32s,
    places: Int32s,
    follow: int,
    roots: Int64s,
    k: int,
    budget: int,
    ptr: Int64s,
    found: Int32s,
    hops: Int32s,
) -> int:
    """Stop when nodes and their possible edges pass `budget`. Return how many roots are done."""
    graph, _ = build_adjacency(len(order), source, target)
    reach = build_reach(graph, order, places, follow)
    seen_by = zeros(len(order))
    for i in range(len(roots)):
        size = assemble(reach, places[roots[i]], k, found[ptr[i] :], hops[ptr[i] :], seen_by)
        ptr[i + 1] = ptr[i] + size
        for j in range(ptr[i], ptr[i + 1]):
            node = order[found[j]]
            budget -= min(size, 1 + graph.first[node + 1] - graph.first[node])
        if budget < 0:
            return i + 1
    return len(roots)


def induce(graph: GraphSet, sets: Neighborhoods) -> tuple[GraphSet, Int32s]:
    """Each set's subgraph, with label rows but no other attributes, and the ids of its edges."""
    links, _ = find_links(graph, np.array([0, len(sets.ptr) - 1]), sets.ptr, sets.nodes)
    owner = sets.owners()[links[:, 0]]
    subgraphs = GraphSet(
        node_ptr=sets.ptr,
        edge_ptr=np.searchsorted(owner, np.arange(len(sets.ptr))),
        source=links[:, 0] - sets.ptr[owner],
        target=links[:, 1].astype(np.int64),
        node_rows=np.empty((len(sets.nodes), 0), np.int32),
        edge_rows=np.empty((len(links), 0), np.int32),
        label_rows=graph.label_rows[sets.nodes],
    )
    return subgraphs, links[:, 2]
