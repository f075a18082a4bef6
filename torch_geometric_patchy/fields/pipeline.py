"""The compiled path from graphs to fields: label, order, select, assemble, normalize."""

import numpy as np

from .adjacency import Adjacency, build_adjacency, own_edges
from .assembly import assemble, build_reach
from .canonical import order_canonically
from .jit import Int32s, Int64s, handle_signals, kernel, raise_python_error, zeros
from .normalization import color_field, new_field_graph, ties_matter
from .partition import is_discrete, new_partition, rank_of, split_by_rows
from .refinement import BY_KIND, UNTIL_STABLE, new_workspace, refine, split_by_degree
from .ties import split_by_edges

_SLOTS_BETWEEN_SIGNAL_CHECKS = 1 << 20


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
    search: bool,
    width: int,
    stride: int,
    slots: Int32s,
    ranks: Int32s,
    places: Int32s,
) -> None:
    """Fill `slots` with the fields of some graphs. `GraphSet` and `Settings` explain the input."""
    k = slots.shape[1]
    field, hops, nodes, colors = zeros(k), zeros(k), zeros(k), zeros(k)
    nothing = zeros(0)
    succeeded = True
    row = work = 0
    for g in range(len(node_ptr) - 1):
        offset, size = node_ptr[g], node_ptr[g + 1] - node_ptr[g]
        first_row = row
        row += size if width < 0 else width
        if size == 0 or not succeeded:
            continue
        source = sources[edge_ptr[g] : edge_ptr[g + 1]]
        target = targets[edge_ptr[g] : edge_ptr[g + 1]]
        rank, place = ranks[offset : offset + size], places[offset : offset + size]
        graph, undirected = build_adjacency(size, source, target)
        partition = new_partition(size)
        workspace = new_workspace(size, graph.first[size])

        if by_degree:
            split_by_degree(graph, partition, workspace, follow)
        split_by_rows(partition, label_rows[offset : offset + size])
        refine(graph, partition, workspace, follow, rounds)
        for node in range(size):
            rank[node] = rank_of(partition, node)
        has_ties = not is_discrete(partition)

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
                succeeded = order_canonically(attributed, partition, workspace, search)
        order = partition.order
        for i in range(size):
            place[order[i]] = i

        reach = build_reach(graph, order, place, follow)
        edges = own_edges(size, source if has_ties else source[:0], target)
        subgraph = new_field_graph(size, min(k, size))
        seen_by = zeros(size)
        for f in range(size if width < 0 else min(width, (size - 1) // stride + 1)):
            work += k
            if succeeded and work > _SLOTS_BETWEEN_SIGNAL_CHECKS:
                work, succeeded = 0, handle_signals(nothing, nothing)
            if not succeeded:
                break
            count = assemble(reach, place[f] if width < 0 else f * stride, k, field, hops, seen_by)
            out = slots[first_row + f]
            nodes[0] = order[field[0]]
            out[0] = 2 * nodes[0]
            for i in range(1, count):
                nodes[i] = order[field[i]]
                new_hop = hops[i] != hops[i - 1]
                out[i] = 2 * nodes[i] + new_hop
                colors[i] = colors[i - 1] + (new_hop | (rank[nodes[i]] != rank[nodes[i - 1]]))
            if colors[count - 1] < count - 1 and ties_matter(
                edges, nodes, colors, count, subgraph.matrix, subgraph.slot_of
            ):
                color_field(subgraph, colors, count)
                succeeded = order_canonically(
                    subgraph.graph, subgraph.partition, subgraph.workspace, True
                )
                for i in range(count):
                    out[i] = 2 * nodes[subgraph.partition.order[i]] + (out[i] & 1)
    if not succeeded:
        raise_python_error()
