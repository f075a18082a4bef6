"""The groups of slots that hop and label leave tied, for layers that share weights among them.

A table of ties has a row for each member of each group, group by group: the member's place in its
graph's flat `[fields, k]` slots, and `node << FLAG_BITS` plus the flags below. Where the cut splits
a group in hop 1, the members that it dropped are listed too, all at the last slot. Where it splits
a later one, the slots that are left hold `LEFT_OUT`.
"""

import numpy as np

from ..assembly.search import Reach
from ..graphs import GraphSet
from ..runtime.arrays import Int32s, Int64s, Ragged, trimmed
from ..runtime.jit import in_place, kernel
from ..runtime.memory import accumulate, empty, zeros
from ..slots import node_in

PLACE, MEMBER = range(2)
STARTS_GROUP, IS_SPLIT, FLAG_BITS = 1, 2, 2
LEFT_OUT = -1 << FLAG_BITS | IS_SPLIT  # The node -1, so that one sign test finds it.


@in_place
def list_ties(
    slots: Int32s,
    colors: Int32s,
    count: int,
    first_place: int,
    split_hop: int,
    ties: Int32s,
    row: int,
) -> int:
    """List the groups of one field from `row` on, and return the next row.

    `split_hop` is the hop of the last group if the cut splits it, and otherwise 0.
    """
    for i in range(1, count):
        starts = i == 1 or colors[i] != colors[i - 1]
        ties[row, PLACE], ties[row, MEMBER] = (
            first_place + i,
            node_in(slots[i]) << FLAG_BITS | starts,
        )
        if split_hop and colors[i] == colors[count - 1]:
            ties[row, MEMBER] = ties[row, MEMBER] | IS_SPLIT if split_hop == 1 else LEFT_OUT
            row += 1
        else:
            row += (not starts) | ((i + 1 < count) & (colors[i + 1] == colors[i]))
    return row


@in_place
def list_dropped(
    reach: Reach, root: int, kept: int, order: Int32s, rank: Int32s, ties: Int32s, row: int
) -> int:
    """List the neighbors after the first `kept` that tie with the last of those."""
    start = reach.first[root] + kept
    last_place, last_rank = ties[row - 1, PLACE], rank[order[reach.place[start - 1]]]
    for arc in range(start, reach.first[root + 1]):
        node = order[reach.place[arc]]
        if rank[node] != last_rank:
            break
        ties[row, PLACE], ties[row, MEMBER] = last_place, node << FLAG_BITS | IS_SPLIT
        row += 1
    return row


def find_tie_links(graphs: GraphSet, field_ptr: Int64s, slots: Int32s, ties: Ragged) -> Ragged:
    """A row for each edge between a root and a member of its split group in hop 1.

    It holds the member's row in `ties`, 1 if the edge leaves the root, and the edge's id. The edges
    among such members are not listed, because on a clique that would take cubic space.
    """
    links = np.empty((2 * len(graphs.source), 3), np.int32)
    counts = np.empty_like(ties.counts)
    return trimmed(
        links, counts, _fill_tie_links(*graphs[:4], field_ptr, slots, *ties, links, counts)
    )


@kernel
def _fill_tie_links(
    node_ptr: Int64s,
    edge_ptr: Int64s,
    sources: Int64s,
    targets: Int64s,
    field_ptr: Int64s,
    slots: Int32s,
    ties: Int32s,
    num_ties: Int64s,
    links: Int32s,
    num_links: Int64s,
) -> int:
    count = stop = 0
    for g in range(len(num_ties)):
        start, stop = stop, stop + num_ties[g]
        num_links[g] = 0
        row = start
        while row < stop and (ties[row, MEMBER] < 0 or not ties[row, MEMBER] & IS_SPLIT):
            row += 1
        if row == stop:
            continue
        size, edges = node_ptr[g + 1] - node_ptr[g], slice(edge_ptr[g], edge_ptr[g + 1])
        source, target = sources[edges], targets[edges]
        first, ends = zeros(size + 2), empty(2 * len(source), np.int32)
        for e in range(len(source)):
            first[source[e] + 1] += 1
            first[target[e] + 1] += 1
        accumulate(first)
        for end in range(len(ends)):
            node = source[end >> 1] if end & 1 else target[end >> 1]
            ends[first[node + 1]] = end
            first[node + 1] += 1

        row_of = zeros(size)  # 1 + the last row that has named each node
        while row < stop:
            first_row, place = row, ties[row, PLACE]
            row += 1
            if ties[first_row, MEMBER] < 0 or not ties[first_row, MEMBER] & IS_SPLIT:
                continue
            while row < stop and ties[row, MEMBER] >= 0 and not ties[row, MEMBER] & STARTS_GROUP:
                row += 1
            for member in range(first_row, row):
                row_of[ties[member, MEMBER] >> FLAG_BITS] = member - start + 1
            root = node_in(slots[field_ptr[g] + place // slots.shape[1], 0])
            for i in range(first[root], first[root + 1]):
                e = ends[i] >> 1
                member = row_of[source[e] + target[e] - root] - 1
                if member >= first_row - start:
                    links[count, 0], links[count, 1], links[count, 2] = member, ends[i] & 1, e
                    count += 1
                    num_links[g] += 1
    return count
