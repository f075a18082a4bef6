"""Renumber large graphs so that neighbors lie close in memory.

Refinement follows edges one after another. On a randomly numbered graph that outgrows the cache,
each step would wait for main memory.
"""

import numpy as np

from .adjacency import build_adjacency, prefetch_arcs
from .graphs import GraphSet
from .normalization.tie_groups import FLAG_BITS, MEMBER, PLACE
from .runtime.arrays import Int32s, Int64s
from .runtime.jit import kernel
from .runtime.memory import empty, prefetch
from .selection import EVERY_NODE, num_fields
from .slots import DUMMY, as_slot, node_in, starts_hop

# This decides which of two exchangeable nodes comes first, so it is part of the stored format.
MIN_NODES = 50_000


def renumber(graphs: GraphSet) -> tuple[GraphSet, Int32s]:
    """The graphs with new numbers, and each node's new number within its graph."""
    new = np.empty(graphs.num_nodes, np.int32)
    source, target = np.empty((2, len(graphs.source)), np.int64)
    _number_by_search(*graphs[:4], new, source, target)
    moved = graphs._replace(source=source, target=target)
    for name in ("node_rows", "label_rows"):
        rows = np.empty_like(getattr(graphs, name))
        if rows.size:
            rows[graphs.node_offsets() + new] = getattr(graphs, name)
        moved = moved._replace(**{name: rows})
    return moved, new


@kernel
def _number_by_search(
    node_ptr: Int64s,
    edge_ptr: Int64s,
    sources: Int64s,
    targets: Int64s,
    numbers: Int32s,
    new_sources: Int64s,
    new_targets: Int64s,
) -> None:
    for g in range(len(node_ptr) - 1):
        size, edges = node_ptr[g + 1] - node_ptr[g], slice(edge_ptr[g], edge_ptr[g + 1])
        new = numbers[node_ptr[g] : node_ptr[g + 1]]
        graph, _ = build_adjacency(size, sources[edges], targets[edges])
        first, neighbor, _ = graph
        queue, seen = empty(size + 1, np.int32), empty(size, np.bool_)
        for node in range(size):
            seen[node] = False
        head = tail = 0
        for start in range(size):
            queue[tail] = start
            tail += not seen[start]
            seen[start] = True
            while size >= MIN_NODES and head < tail:
                prefetch_arcs(graph, queue, head, tail)
                for arc in range(first[queue[head]], first[queue[head] + 1]):
                    queue[tail] = neighbor[arc]
                    tail += not seen[neighbor[arc]]
                    seen[neighbor[arc]] = True
                head += 1
        for i in range(size):
            new[queue[i]] = i
        for e in range(edge_ptr[g], edge_ptr[g + 1]):
            new_sources[e], new_targets[e] = new[sources[e]], new[targets[e]]


@kernel
def restore_slots(
    node_ptr: Int64s,
    new: Int32s,
    slots: Int32s,
    width: int,
    restored: Int32s,
    ties: Int32s,
    num_ties: Int64s,
) -> None:
    """Write the slots of renumbered graphs in the old numbers, and change `ties` to those."""
    old = empty(len(new), np.int32)
    row = first_tie = 0
    k = slots.shape[1]
    for g in range(len(node_ptr) - 1):
        size = node_ptr[g + 1] - node_ptr[g]
        for node in range(size):
            old[new[node_ptr[g] + node]] = node
        for f in range(num_fields(size, width)):
            into = row + (old[f] if width == EVERY_NODE else f)
            if row + f + 8 < len(slots):
                for i in range(slots.shape[1]):
                    prefetch(old, node_in(slots[row + f + 8, i]))
            for i in range(slots.shape[1]):
                slot = slots[row + f, i]
                if slot != DUMMY:
                    restored[into, i] = as_slot(old[node_in(slot)], starts_hop(slot))
                else:
                    restored[into, i] = DUMMY
        row += num_fields(size, width)
        for tie in range(first_tie, first_tie + num_ties[g]):
            field, node = ties[tie, PLACE] // k, ties[tie, MEMBER] >> FLAG_BITS
            if width == EVERY_NODE:
                ties[tie, PLACE] += (old[field] - field) * k
            if node >= 0:
                ties[tie, MEMBER] += (old[node] - node) << FLAG_BITS
        first_tie += num_ties[g]
