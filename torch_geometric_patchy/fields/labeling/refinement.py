"""Color refinement (1-WL) with a worklist."""

import numpy as np

from ..adjacency import Adjacency, prefetch_arcs
from ..runtime.arrays import Int64s
from ..runtime.jit import allocating, in_place, optimized_by_caller
from ..runtime.memory import OUTGROWS_CACHE, empty, prefetch
from ..runtime.sorting import sort_entries
from .partition import NUM_CUTS, NUM_ITEMS, Partition, is_discrete, is_tied, split_by_hits

BY_KIND = 0
UNTIL_STABLE = 2**62


@allocating
def new_workspace(num_nodes: int, num_arcs: int) -> Int64s:
    """Room for one hit per arc, then for the bounds of one round's splits."""
    return empty(num_arcs + 2 * num_nodes + 2, np.int64)


@in_place
def _split_by_neighbors(
    graph: Adjacency,
    partition: Partition,
    workspace: Int64s,
    follow: int,
    start: int,
    stop: int,
    gap_start: int,
    gap_stop: int,
) -> None:
    """Split cells by their nodes' number of neighbors in `order[start:stop]`, most first.

    With a gap in that range, the neighbors outside it count, fewest first. For nodes that agree on
    the whole range, that is the same as counting those inside the gap.
    """
    count = 0
    mixed = False
    place = gap_stop if gap_start == start else start
    while place < stop:
        prefetch_arcs(graph, partition.order, place, stop)
        if place + 2 < stop and partition.counts[NUM_ITEMS] >= OUTGROWS_CACHE:
            soon = partition.order[place + 2]
            for arc in range(graph.first[soon], min(graph.first[soon + 1], graph.first[soon] + 8)):
                prefetch(partition.items, graph.neighbor[arc])
        node = partition.order[place]
        for arc in range(graph.first[node], graph.first[node + 1]):
            kind, neighbor = graph.kind[arc], graph.neighbor[arc]
            key = kind if follow == BY_KIND else 0
            workspace[count] = key << 32 | neighbor
            mixed |= key != workspace[0] >> 32
            # Write first and count afterwards: a branch here would be a coin flip.
            count += ((follow == BY_KIND) | (kind & follow != 0)) & is_tied(partition, neighbor)
        place = gap_stop if place + 1 == gap_start else place + 1
    if mixed:
        sort_entries(workspace, count, None)
    if count:
        split_by_hits(partition, workspace, count, 1 if gap_start == gap_stop else -1)


@in_place
@optimized_by_caller
def split_by_degree(graph: Adjacency, partition: Partition, workspace: Int64s, follow: int) -> None:
    """Split cells by degree, high first, after which `refine` starts afresh.

    `follow` is `BY_KIND`, to count each kind of arc apart, or the directions in which a node counts
    as a neighbor, as that node sees them.
    """
    size = partition.counts[NUM_ITEMS]
    _split_by_neighbors(graph, partition, workspace, follow, 0, size, 0, 0)
    count = 0
    for place in range(1, size):
        partition.cuts[count] = place << 32
        count += partition.cells[partition.items[partition.order[place]].cell].start == place
    partition.counts[NUM_CUTS] = count


@in_place
@optimized_by_caller
def refine(
    graph: Adjacency, partition: Partition, workspace: Int64s, follow: int, rounds: int
) -> None:
    """Run rounds of 1-WL after `split_by_degree` and any other splits.

    Each round orders the nodes of a cell by their sorted neighbor ranks, as a full round would.
    It looks only at the cells that the last round split, and never at a part over half of one, so
    all rounds together visit an arc O(log n) times.
    """
    order, items, cells, cuts, _, counts = partition
    base = graph.first[counts[NUM_ITEMS]] + 1
    while rounds > 0 and counts[NUM_CUTS] > 0:
        rounds -= 1
        # Write down the bounds of each split cell's parts, then -1, before anything moves.
        sort_entries(cuts, counts[NUM_CUTS], None)
        end = base
        for i in range(counts[NUM_CUTS]):
            cut = cuts[i] >> 32
            if i > 0 and workspace[end - 2] == cut:
                end -= 1
            else:
                workspace[end] = cells[items[order[cut - 1]].cell].start
                workspace[end + 1] = cut
                end += 2
            workspace[end] = cells[items[order[cut]].cell].stop
            workspace[end + 1] = -1
            end += 2
        counts[NUM_CUTS] = 0

        first = base
        while first < end:
            last = first
            while workspace[last + 1] >= 0:
                last += 1
            # The counts in the last part follow from those in the others.
            for part in range(first, last - 1):
                if is_discrete(partition):
                    return
                start, stop = workspace[part], workspace[part + 1]
                gap_start = gap_stop = start
                if 2 * (stop - start) > workspace[last] - workspace[first]:
                    start, stop, gap_stop = workspace[first], workspace[last], stop
                _split_by_neighbors(
                    graph, partition, workspace, follow, start, stop, gap_start, gap_stop
                )
            first = last + 2
