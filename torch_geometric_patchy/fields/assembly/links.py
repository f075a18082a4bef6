"""The edges inside each of many node sets."""

import numpy as np

from ..adjacency import own_edges
from ..graphs import GraphSet
from ..runtime.arrays import Int32s, Int64s
from ..runtime.callback import handle_signals, raise_python_error
from ..runtime.jit import kernel
from ..runtime.memory import empty, zeros
from ..runtime.sorting import ITEM, rank_by_rows

MAX_LINKS = 2**29
_MAX_GUESS = 2**25
_LINKS_BETWEEN_SIGNAL_CHECKS = 1 << 22


def find_links(
    graphs: GraphSet, set_ptr: Int64s, member_ptr: Int64s, members: Int32s
) -> tuple[Int32s, Int64s]:
    """Return a row for each edge inside each set, and the bounds of each graph's rows.

    Graph `g` has the sets `set_ptr[g]` to `set_ptr[g + 1]`, and set `s` has the nodes
    `members[member_ptr[s] : member_ptr[s + 1]]`, where -1 is no node. A row holds the source's
    index among its graph's members, the target's index in the set, and the edge's id in its graph.
    Parallel edges that point the same way follow the order of their `edge_rows`.
    """
    link_ptr = np.empty(len(set_ptr), np.int64)
    typical_degree = 2 * len(graphs.source) // max(graphs.num_nodes, 1) + 4
    room = min(len(members) * min(typical_degree, 16), _MAX_GUESS)
    while True:
        links = np.empty((room, 3), np.int32)
        _fill_links(*graphs[:4], graphs.edge_rows, set_ptr, member_ptr, members, links, link_ptr)
        count = int(link_ptr[-1])
        if count > MAX_LINKS:
            raise ValueError(
                f"The fields hold more than {MAX_LINKS:,} edges in all, which is the limit. Use a "
                f"smaller 'k', set 'width', or pass 'edges=False'."
            )
        if count <= room:
            links.resize((count, 3), refcheck=False)
            return links, link_ptr
        room = count


@kernel
def _fill_links(
    node_ptr: Int64s,
    edge_ptr: Int64s,
    sources: Int64s,
    targets: Int64s,
    edge_rows: Int32s,
    set_ptr: Int64s,
    member_ptr: Int64s,
    members: Int32s,
    links: Int32s,
    link_ptr: Int64s,
) -> None:
    """Links that do not fit are only counted."""
    succeeded = True
    count = checked_at = link_ptr[0] = 0
    for g in range(len(node_ptr) - 1):
        size, edges = node_ptr[g + 1] - node_ptr[g], slice(edge_ptr[g], edge_ptr[g + 1])
        first, other, edge = own_edges(size, sources[edges], targets[edges])
        slot_of, inside = zeros(size), empty(len(edge), np.int32)

        if edge_rows.shape[1]:
            entries = empty(len(edge), np.int64)
            source, target = sources[edges], targets[edges]
            last_seen_from = zeros(2 * size)
            for node in range(size):
                start, degree = first[node], first[node + 1] - first[node]
                parallel = False
                for i in range(degree):
                    entries[i] = edge[start + i] >> 1
                    way = 2 * other[start + i] + (edge[start + i] & 1)
                    parallel |= last_seen_from[way] == node + 1
                    last_seen_from[way] = node + 1
                if parallel:
                    rank_by_rows(entries, degree, edge_rows[edges])
                    for i in range(degree):
                        e = entries[i] & ITEM
                        other[start + i] = source[e] + target[e] - node
                        edge[start + i] = 2 * e + (source[e] != node)

        base = member_ptr[set_ptr[g]]
        for s in range(set_ptr[g], set_ptr[g + 1]):
            if succeeded and count > checked_at + _LINKS_BETWEEN_SIGNAL_CHECKS:
                checked_at, succeeded = count, handle_signals()
            if not succeeded or count > MAX_LINKS:
                break
            start = stop = member_ptr[s]
            while stop < member_ptr[s + 1] and members[stop] >= 0:
                slot_of[members[stop]] = stop - start + 1
                stop += 1
            for i in range(stop - start):
                node = members[start + i]
                num_inside = 0
                for at in range(first[node], first[node + 1]):
                    inside[num_inside] = at
                    num_inside += slot_of[other[at]] > 0
                for found in range(num_inside):
                    at = inside[found]
                    j = slot_of[other[at]] - 1
                    if count < len(links):
                        arrives = edge[at] & 1
                        links[count, 0] = start - base + (j if arrives else i)
                        links[count, 1] = i if arrives else j
                        links[count, 2] = edge[at] >> 1
                    count += 1
            for i in range(start, stop):
                slot_of[members[i]] = 0
        link_ptr[g + 1] = count
    if not succeeded:
        raise_python_error()
