"""Field normalization: the order of the slots that hop and label leave tied."""

from typing import NamedTuple

import numpy as np

from ..adjacency import IN, OUT, Adjacency, OwnedEdges
from ..labeling.partition import Partition, new_partition, reset, split_by_entries
from ..labeling.refinement import BY_KIND, new_workspace, split_by_degree
from ..runtime.arrays import Int32s, Int64s
from ..runtime.jit import allocating, in_place, optimized_by_caller
from ..runtime.memory import empty, zeros


class FieldGraph(NamedTuple):
    """The subgraph that a field induces, in memory that one graph's fields share.

    `matrix` has the kind of arc for each pair of slots. `slot_of` is 1 + each node's slot while the
    matrix is filled, and otherwise 0.
    """

    matrix: Int32s
    slot_of: Int32s
    graph: Adjacency
    partition: Partition
    workspace: Int64s


@allocating
def new_field_graph(num_nodes: int, k: int) -> FieldGraph:
    graph = Adjacency(empty(k + 1, np.int32), empty(k * k, np.int32), empty(k * k, np.int32))
    matrix = empty(k * k, np.int32)
    return FieldGraph(matrix, zeros(num_nodes), graph, new_partition(k), new_workspace(k, k * k))


@in_place
def ties_matter(
    edges: OwnedEdges, nodes: Int32s, colors: Int32s, size: int, matrix: Int32s, slot_of: Int32s
) -> bool:
    """Fill `matrix`, and say whether exchanging slots of one color could change it."""
    for i in range(size * size):
        matrix[i] = 0
    for i in range(size):
        slot_of[nodes[i]] = i + 1
    for i in range(size):
        for at in range(edges.first[nodes[i]], edges.first[nodes[i] + 1]):
            j = slot_of[edges.other[at]] - 1
            if j >= 0 and j != i:
                arrives = edges.edge[at] & 1
                matrix[i * size + j] |= OUT + arrives
                matrix[j * size + i] |= IN - arrives
    for i in range(size):
        slot_of[nodes[i]] = 0

    for i in range(1, size):
        if colors[i] == colors[i - 1]:
            for j in range(size):
                exchanged = i if j == i - 1 else i - 1 if j == i else j
                if matrix[i * size + j] != matrix[(i - 1) * size + exchanged]:
                    return True
    return False


@in_place
@optimized_by_caller
def color_field(field: FieldGraph, colors: Int32s, size: int) -> None:
    """Turn `field.matrix` and the ascending `colors` into the input of `order_canonically`."""
    graph, partition = field.graph, field.partition
    count = 0
    for i in range(size):
        graph.first[i] = count
        for j in range(size):
            graph.neighbor[count], graph.kind[count] = j, field.matrix[i * size + j]
            count += field.matrix[i * size + j] != 0
        partition.entries[i] = colors[i] << 32 | i
    graph.first[size] = count
    reset(partition, size)
    split_by_entries(partition, 0, size, 1)
    split_by_degree(graph, partition, field.workspace, BY_KIND)
