"""A canonical order of a colored graph, with a solver only for the pieces that need a search.

Under a stable coloring, edges that join two cells completely and alike say nothing. Without them
the graph falls into pieces, and inside a piece more such edges appear. Pieces that dissolve this
way into single nodes are isomorphic whenever they share a cell, so their order does not matter.
A piece that does not dissolve is *hard*: the solver colors its nodes, and we start again.
"""

import numpy as np

from ..adjacency import Adjacency
from ..labeling.partition import NUM_ITEMS, Partition, is_discrete, is_tied, rank_of, split_by_rows
from ..labeling.refinement import BY_KIND, UNTIL_STABLE, refine
from ..runtime.arrays import Int32s, Int64s
from ..runtime.callback import call_python
from ..runtime.jit import allocating, in_place, optimized_by_caller
from ..runtime.memory import empty, zeros

CANONICAL, UNSEARCHED, FAILED = 0, 1, 2


@in_place
def _drop_complete_arcs(
    graph: Adjacency,
    partition: Partition,
    members: Int32s,
    start: int,
    stop: int,
    dropped: Int32s,
    scratch: Int32s,
) -> None:
    """Drop the arcs by which a node of the piece reaches all of its part of a cell, alike."""
    items, cells = partition.items, partition.cells
    for i in range(start, stop):
        cells[items[members[i]].cell].marked += 1
    for i in range(start, stop):
        node = members[i]
        arcs = range(graph.first[node], graph.first[node + 1])
        # For each cell, `scratch` holds one arc's kind, and how many arcs have that kind.
        for arc in arcs:
            cell = items[graph.neighbor[arc]].cell
            if not dropped[arc]:
                scratch[2 * cell] = graph.kind[arc]
            scratch[2 * cell + 1] = cell == items[node].cell
        for arc in arcs:
            cell = items[graph.neighbor[arc]].cell
            scratch[2 * cell + 1] += not dropped[arc] and graph.kind[arc] == scratch[2 * cell]
        for arc in arcs:
            cell = items[graph.neighbor[arc]].cell
            dropped[arc] |= scratch[2 * cell + 1] >= cells[cell].marked
    for i in range(start, stop):
        cells[items[members[i]].cell].marked = 0


@allocating
def _dissolve(
    graph: Adjacency, partition: Partition, members: Int32s, count: int, dropped: Int32s
) -> tuple[Int32s, int]:
    """Arrange `members[:count]` piece by piece. Return the hard pieces' bounds, and their end."""
    size = partition.counts[NUM_ITEMS]
    scratch = empty(2 * size, np.int32)
    seen_in = zeros(size)
    # Pieces are disjoint and have two nodes or more, so `size` numbers hold their bounds.
    pending = empty(size, np.int32)
    hard = empty(size, np.int32)
    pending[0], pending[1] = 0, count
    pending_end, hard_end, visit = 2, 0, 0
    while pending_end:
        pending_end -= 2
        visit += 1
        start, stop = pending[pending_end], pending[pending_end + 1]
        _drop_complete_arcs(graph, partition, members, start, stop, dropped, scratch)
        for i in range(start, stop):
            scratch[i] = members[i]
        head = tail = np.int64(start)
        for i in range(start, stop):
            if seen_in[scratch[i]] == visit:
                continue
            piece_start = tail
            members[tail] = scratch[i]
            seen_in[scratch[i]] = visit
            tail += 1
            while head < tail:
                node = members[head]
                head += 1
                for arc in range(graph.first[node], graph.first[node + 1]):
                    neighbor = graph.neighbor[arc]
                    if not dropped[arc] and seen_in[neighbor] != visit:
                        seen_in[neighbor] = visit
                        members[tail] = neighbor
                        tail += 1
            if tail - piece_start == stop - start:
                hard[hard_end], hard[hard_end + 1] = start, stop
                hard_end += 2
            elif tail - piece_start > 1:
                pending[pending_end], pending[pending_end + 1] = piece_start, tail
                pending_end += 2
    return hard, hard_end


@allocating
@optimized_by_caller
def _split_hard_pieces(
    graph: Adjacency,
    partition: Partition,
    members: Int32s,
    dropped: Int32s,
    hard: Int32s,
    hard_end: int,
    solver: int,
) -> bool:
    """Split cells by the solver's colors.

    The question is int32: the graph's node count, then for each piece its node count, its length
    in words, its nodes, their cells, and (from, to, kind) for each arc. The answer has an int32 for
    each node of the graph.
    """
    size = partition.counts[NUM_ITEMS]
    question = empty(1 + 3 * size + 3 * graph.first[size], np.int32)
    question[0] = size
    end = 1
    local = partition.entries
    for piece in range(0, hard_end, 2):
        start, count = hard[piece], hard[piece + 1] - hard[piece]
        head = end
        for i in range(count):
            node = members[start + i]
            question[head + 2 + i] = node
            question[head + 2 + count + i] = rank_of(partition, node)
            local[node] = i
        end += 2 + 2 * count
        for i in range(count):
            node = members[start + i]
            for arc in range(graph.first[node], graph.first[node + 1]):
                if not dropped[arc]:
                    question[end], question[end + 1] = i, local[graph.neighbor[arc]]
                    question[end + 2] = graph.kind[arc]
                    end += 3
        question[head], question[head + 1] = count, end - head
    colors = np.empty((size, 1), np.int32)
    if not call_python(solver, question[:end], colors):
        return False
    split_by_rows(partition, colors)
    return True


@allocating
@optimized_by_caller
def order_canonically(
    graph: Adjacency, partition: Partition, workspace: Int64s, solver: int, search: bool
) -> int:
    """Make `partition.order` canonical; the rest of the partition is spent.

    Refinement by kind must be able to go on from `partition`. Nodes that a symmetry exchanges stay
    in the order of their numbers, as do those of hard pieces without `search`, which makes the
    result `UNSEARCHED`. It is `FAILED` if the solver raised an exception.
    """
    size = partition.counts[NUM_ITEMS]
    while True:
        refine(graph, partition, workspace, BY_KIND, UNTIL_STABLE)
        if is_discrete(partition):
            return CANONICAL
        members = empty(size, np.int32)
        count = 0
        for node in range(size):
            members[count] = node
            count += is_tied(partition, node)
        dropped = zeros(graph.first[size])
        hard, hard_end = _dissolve(graph, partition, members, count, dropped)
        if hard_end == 0 or not search:
            for i in range(count):
                cell = partition.cells[partition.items[members[i]].cell]
                partition.order[cell.start] = members[i]
                cell.start += 1
            return UNSEARCHED if hard_end else CANONICAL
        if not _split_hard_pieces(graph, partition, members, dropped, hard, hard_end, solver):
            return FAILED
