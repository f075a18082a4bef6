"""Neighborhood assembly. Nodes go by their place in the canonical order here."""

from typing import NamedTuple

import numpy as np

from ..adjacency import Adjacency, prefetch_arcs
from ..runtime.arrays import Int32s
from ..runtime.jit import allocating, in_place
from ..runtime.memory import accumulate, empty, prefetch, zeros


class Reach(NamedTuple):
    """The places that one hop leads to from each place, in ascending order."""

    first: Int32s
    place: Int32s


@allocating
def build_reach(graph: Adjacency, order: Int32s, place: Int32s, follow: int) -> Reach:
    size = len(order)
    first = zeros(size + 2)
    for arc in range(graph.first[size]):
        first[place[graph.neighbor[arc]] + 1] += graph.kind[arc] & follow != 0
    accumulate(first)
    reached = empty(graph.first[size], np.int32)
    for i in range(size):
        prefetch_arcs(graph, order, i, size)
        for arc in range(graph.first[order[i]], graph.first[order[i] + 1]):
            if graph.kind[arc] & follow:
                start = place[graph.neighbor[arc]] + 1
                reached[first[start]] = i
                first[start] += 1
    return Reach(first, reached)


@in_place
def prefetch_search(reach: Reach, roots: Int32s, at: int, by_place: tuple[Int32s, Int32s]) -> None:
    """Prepare for searches from `roots[at:]`, one step further for each nearer root."""
    if at + 16 >= len(roots):
        return
    first, place = reach
    prefetch(first, roots[at + 16])
    prefetch(place, first[roots[at + 12]])
    for arc in range(first[roots[at + 8]], min(first[roots[at + 8] + 1], first[roots[at + 8]] + 8)):
        prefetch(first, place[arc])
        prefetch(by_place[0], place[arc])
        prefetch(by_place[1], place[arc])
    for arc in range(first[roots[at + 4]], min(first[roots[at + 4] + 1], first[roots[at + 4]] + 8)):
        prefetch(place, first[place[arc]])


@in_place
def assemble(reach: Reach, root: int, k: int, field: Int32s, hops: Int32s, seen_by: Int32s) -> int:
    """Search from `root`, a hop at a time, until there are `k` nodes. Return how many there are.

    A `field` of length `k` gets the first places by hop and then by place. The rest of the last hop
    is never read, so a hub costs no more than any other node. A longer `field` gets whole hops in
    the order of the search. `seen_by` starts as zeros and is shared by different roots.
    """
    room = len(field)
    field[0], hops[0], seen_by[root] = root, 0, root + 1
    start, size = 0, 1
    while start < size < k:
        stop = size
        for i in range(start, stop):
            for arc in range(reach.first[field[i]], reach.first[field[i] + 1]):
                found = reach.place[arc]
                if size == room and found >= field[room - 1]:
                    break
                if seen_by[found] != root + 1:
                    seen_by[found] = root + 1
                    size += size < room
                    at = size - 1
                    hops[at] = hops[start] + 1
                    while room == k and at > stop and field[at - 1] > found:
                        field[at] = field[at - 1]
                        at -= 1
                    field[at] = found
        start = stop
    return size
