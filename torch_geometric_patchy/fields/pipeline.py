"""The compiled path from graphs to fields: label, order, select, assemble, normalize."""

import numpy as np

from .adjacency import Adjacency, OwnedEdges, build_adjacency, own_edges
from .assembly.search import Reach, assemble, build_reach, prefetch_search
from .canonical.edge_colors import split_by_edges
from .canonical.order import CANONICAL, FAILED, order_canonically
from .labeling.partition import is_discrete, new_partition, rank_of, split_by_rows
from .labeling.refinement import BY_KIND, UNTIL_STABLE, new_workspace, refine, split_by_degree
from .normalization.slot_order import FieldGraph, color_field, new_field_graph, ties_matter
from .normalization.tie_groups import list_dropped, list_ties
from .runtime.arrays import Int32s, Int64s
from .runtime.callback import handle_signals, raise_python_error
from .runtime.jit import in_place, kernel, optimized_by_caller
from .runtime.memory import OUTGROWS_CACHE, zeros
from .selection import EVERY_NODE, num_fields, num_roots, place_of_root
from .slots import as_slot, starts_hop

_WORK_BETWEEN_SIGNAL_CHECKS = 1 << 22


@kernel
def fill_fields(
    node_ptr: Int64s,
    edge_ptr: Int64s,
    sources: Int64s,
    targets: Int64s,
    node_rows: Int32s,
    edge_rows: Int32s,
    label_rows: Int32s,
    by_degree: bool,
    rounds: int,
    follow: int,
    solver: int,
    search: bool,
    width: int,
    stride: int,
    slots: Int32s,
    ranks: Int32s,
    places: Int32s,
    ties: Int32s,
    num_ties: Int64s,
) -> tuple[bool, int]:
    """Fill `slots` and `ties`. Return whether all orders are canonical, and the rows of `ties`.

    `GraphSet`, `Settings` and `Labeled` explain the arguments.
    """
    buffers = zeros(4 * (slots.shape[1] + 1))
    worst = row = tie_row = 0
    for g in range(len(node_ptr) - 1):
        offset, size = node_ptr[g], node_ptr[g + 1] - node_ptr[g]
        first_row, num_ties[g] = row, 0
        row += num_fields(size, width)
        if size == 0 or worst == FAILED:
            continue
        source = sources[edge_ptr[g] : edge_ptr[g + 1]]
        target = targets[edge_ptr[g] : edge_ptr[g + 1]]
        rank, place = ranks[offset : offset + size], places[offset : offset + size]
        graph, undirected = build_adjacency(size, source, target)
        partition = new_partition(size)
        workspace = new_workspace(size, graph.first[size])

        # Label.
        if by_degree:
            split_by_degree(graph, partition, workspace, follow)
        split_by_rows(partition, label_rows[offset : offset + size])
        refine(graph, partition, workspace, follow, rounds)
        for node in range(size):
            rank[node] = rank_of(partition, node)
        has_ties = not is_discrete(partition)

        # Break the ties: by node attributes, by edge attributes and loops, then by structure.
        if has_ties:
            split_by_rows(partition, node_rows[offset : offset + size])
            if not (undirected and rounds == UNTIL_STABLE):
                split_by_degree(graph, partition, workspace, BY_KIND)
            refine(graph, partition, workspace, BY_KIND, UNTIL_STABLE)
            attributed = graph
            if edge_rows.shape[1]:
                attributed = Adjacency(graph.first, graph.neighbor, zeros(graph.first[size]))
            if not is_discrete(partition):
                rows = edge_rows[edge_ptr[g] : edge_ptr[g + 1]]
                split_by_edges(attributed, partition, source, target, rows)
                if edge_rows.shape[1]:
                    split_by_degree(attributed, partition, workspace, BY_KIND)
                result = order_canonically(attributed, partition, workspace, solver, search)
                worst = max(worst, result)
        order = partition.order
        for i in range(size):
            place[order[i]] = i

        # Select, assemble and normalize.
        count = num_roots(size, width, stride)
        if count and worst != FAILED:
            reach = build_reach(graph, order, place, follow)
            edges = own_edges(size, source if has_ties else source[:0], target)
            subgraph = new_field_graph(size, min(slots.shape[1], size))
            out = slots[first_row : first_row + count]
            labels, scratch = (order, place, rank), (buffers, zeros(size))
            num_ties[g] = _fill_slots(
                reach,
                edges,
                subgraph,
                labels,
                (width, stride),
                solver,
                scratch,
                out,
                ties[tie_row:],
            )
            tie_row += num_ties[g]
            if num_ties[g] < 0:
                worst = FAILED
    if worst == FAILED:
        raise_python_error()
    return worst == CANONICAL, tie_row


@in_place
@optimized_by_caller
def _fill_slots(
    reach: Reach,
    edges: OwnedEdges,
    subgraph: FieldGraph,
    labels: tuple[Int32s, Int32s, Int32s],
    selection: tuple[int, int],
    solver: int,
    scratch: tuple[Int32s, Int32s],
    slots: Int32s,
    ties: Int32s,
) -> int:
    """One graph's fields.

    Return the rows of `ties` that were written, or -1 if Python raised an exception.
    """
    (order, place, rank), (width, stride), (buffers, seen_by) = labels, selection, scratch
    k = slots.shape[1]
    room = k + 1  # The first node that the cut drops tells whether it splits a group.
    field, hops = buffers[:room], buffers[room : 2 * room]
    nodes, colors = buffers[2 * room : 3 * room], buffers[3 * room :]
    work = tie_row = 0
    for f in range(len(slots)):
        work += k * k
        if work > _WORK_BETWEEN_SIGNAL_CHECKS:
            work = 0
            if not handle_signals():
                return -1
        if len(place) >= OUTGROWS_CACHE and width == EVERY_NODE:
            prefetch_search(reach, place, f, (order, seen_by))
        found = assemble(reach, place_of_root(f, width, stride, place), room, field, hops, seen_by)
        count = min(found, k)
        nodes[0] = order[field[0]]
        slots[f, 0] = as_slot(nodes[0], 0)
        color = last_rank = 0
        for i in range(1, count):
            node = nodes[i] = order[field[i]]
            new_hop = hops[i] != hops[i - 1]
            slots[f, i] = as_slot(node, np.int64(new_hop))
            color += new_hop | (rank[node] != last_rank)
            colors[i], last_rank = color, rank[node]
        if color < count - 1 and ties_matter(
            edges, nodes, colors, count, subgraph.matrix, subgraph.slot_of
        ):
            color_field(subgraph, colors, count)
            graph, partition = subgraph.graph, subgraph.partition
            if order_canonically(graph, partition, subgraph.workspace, solver, True) == FAILED:
                return -1
            for i in range(count):
                slots[f, i] = as_slot(nodes[partition.order[i]], starts_hop(slots[f, i]))
        is_split = found > k and hops[k] == hops[k - 1] and rank[order[field[k]]] == last_rank
        if is_split or color < count - 1:
            split_hop = is_split * hops[k]
            tie_row = list_ties(slots[f], colors, count, f * k, split_hop, ties, tie_row)
            if split_hop == 1:
                tie_row = list_dropped(reach, field[0], k - 1, order, rank, ties, tie_row)
    return tie_row
