"""Read PyG graphs into the arrays that `fields` takes, and refuse those that are malformed."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.typing import Adj, SparseTensor

from .fields.graphs import GraphSet
from .fields.jit import Int32s, Int64s
from .fields.keys import as_rows, join_rows

NODE_ATTRS = ("x", "z", "pos")
EDGE_ATTRS = ("edge_attr", "edge_type", "edge_weight")
LABEL_ATTRS = ("x", "z")


class Attributes(NamedTuple):
    """Names of the attributes to read. None stands for those present of the usual ones."""

    node: Sequence[str] | None = ()
    edge: Sequence[str] | None = ()
    label: bool = False


class Structure(NamedTuple):
    """The first four arrays of a `GraphSet`, and how its edges relate to the caller's."""

    node_ptr: Int64s
    edge_ptr: Int64s
    source: Int64s
    target: Int64s
    device: torch.device
    adjacency_values: Tensor | None = None
    edge_ids: Int64s | None = None  # Set where a batch's edges were not listed graph by graph.


def is_adjacency_matrix(edges: Adj) -> bool:
    return isinstance(edges, SparseTensor) or edges.layout != torch.strided


def from_adjacency_matrix(adj_t: Adj) -> tuple[Tensor, Tensor | None]:
    """The edges of a transposed adjacency matrix, sorted by target, and their values."""
    if isinstance(adj_t, SparseTensor):
        target, source, values = adj_t.coo()
    else:
        matrix = adj_t.to_sparse_coo().coalesce()
        (target, source), values = matrix.indices(), matrix.values()
    return torch.stack([source, target]), values


def read_structure(data: Data) -> Structure:
    """Read a graph, or each graph of a `Batch`."""
    if isinstance(data, HeteroData):
        raise TypeError(
            "PatchySAN takes a homogeneous 'Data', got 'HeteroData'. Convert it with "
            "'data.to_homogeneous()' first."
        )
    if not isinstance(data, Data):
        raise TypeError(
            f"PatchySAN takes a 'Data' or a 'Batch', got '{type(data).__name__}'. For a whole "
            f"dataset, call 'transform_dataset'."
        )
    edge_index, values = read_edges(data)
    num_nodes = data.num_nodes or 0
    if values is not None and tuple(data.adj_t.shape[:2]) != (num_nodes, num_nodes):
        raise ValueError(
            f"'adj_t' must have shape [{num_nodes}, {num_nodes}], got {list(data.adj_t.shape)}"
        )
    edges = np.ascontiguousarray(edge_index.numpy(force=True), np.int64)
    check_node_ids(edges, num_nodes)
    if not isinstance(data, Batch):
        node_ptr, edge_ptr = np.array([0, num_nodes]), np.array([0, edges.shape[1]])
        return Structure(node_ptr, edge_ptr, edges[0], edges[1], edge_index.device, values)

    if "batch" not in data or len(data.batch) != num_nodes or data.batch.diff().lt(0).any():
        raise ValueError("The 'batch' vector must list each node's graph, in ascending order")
    graph_of_node = data.batch.numpy(force=True)
    graph_ids = np.arange(data.num_graphs + 1)
    graph_of_edge = graph_of_node[edges[0]]
    if (graph_of_edge != graph_of_node[edges[1]]).any():
        raise ValueError("'edge_index' has an edge between two graphs of the batch")
    edge_ids = None
    if (graph_of_edge[1:] < graph_of_edge[:-1]).any():
        edge_ids = np.argsort(graph_of_edge, kind="stable")
        edges, graph_of_edge = edges[:, edge_ids], graph_of_edge[edge_ids]
    node_ptr = np.searchsorted(graph_of_node, graph_ids)
    if node_ptr[-1] != num_nodes:
        raise ValueError("The batch was made of other batches. Transform those first.")
    edge_ptr = np.searchsorted(graph_of_edge, graph_ids)
    offsets = node_ptr[graph_of_edge]
    source, target = edges[0] - offsets, edges[1] - offsets
    return Structure(node_ptr, edge_ptr, source, target, edge_index.device, values, edge_ids)


def split_batch(data: Data, structure: Structure) -> list[Data]:
    """The graphs of a `Batch`, or a single graph in a list."""
    if not isinstance(data, Batch):
        return [data]
    slices = getattr(data, "_slice_dict", {}).get("edge_index", structure.edge_ptr)
    if structure.edge_ids is not None or not np.array_equal(slices, structure.edge_ptr):
        raise ValueError(
            "The edges changed after batching, so PyG cannot give a labeling the graphs one by "
            "one. Transform the graphs before they are batched."
        )
    return data.to_data_list()


def read_stored_structure(storage: Data, node_ptr: Int64s, edge_ptr: Int64s) -> Structure:
    """Read the storage of an `InMemoryDataset`, in which each graph numbers its nodes from 0."""
    edge_index, _ = read_edges(storage)
    edges = np.ascontiguousarray(edge_index.numpy(force=True), np.int64)
    has_edges = np.flatnonzero(np.diff(edge_ptr))
    if len(has_edges):
        largest = np.maximum.reduceat(edges.view(np.uint64), edge_ptr[has_edges], axis=1).max(0)
        sizes = np.diff(node_ptr)
        for g in has_edges[largest >= sizes[has_edges].view(np.uint64)]:
            check_node_ids(edges[:, edge_ptr[g] : edge_ptr[g + 1]], sizes[g], f" of graph {g}")
    return Structure(node_ptr, edge_ptr, edges[0], edges[1], edge_index.device)


def read_edges(data: Data) -> tuple[Tensor, Tensor | None]:
    """The edges as a plain `edge_index`, and the values of `adj_t` if they came from there."""
    edge_index = data._store.get("edge_index")
    if edge_index is None:
        if "adj_t" in data:
            return from_adjacency_matrix(data.adj_t)
        for key in ("face", "adj", "pos"):
            if key in data and data.num_nodes > 1:
                raise ValueError(
                    f"The graph has '{key}' but neither 'edge_index' nor 'adj_t'. Add its edges "
                    f"first, with a transform such as 'FaceToEdge' or 'KNNGraph'."
                )
        tensors = (value for value in data._store.values() if isinstance(value, Tensor))
        device = next((tensor.device for tensor in tensors), None)
        return torch.empty(2, 0, dtype=torch.long, device=device), None
    if not isinstance(edge_index, Tensor):
        raise TypeError(f"'edge_index' must be a tensor, got '{type(edge_index).__name__}'")
    if edge_index.layout != torch.strided:
        raise TypeError("'edge_index' must be dense. Store a sparse matrix as 'adj_t'.")
    check_edge_index(edge_index)
    return edge_index.as_tensor() if isinstance(edge_index, EdgeIndex) else edge_index, None


def check_edge_index(edge_index: Tensor) -> None:
    shape = edge_index.shape
    if len(shape) != 2 or shape[0] != 2:
        hint = ". Transpose it with '.t()'." if len(shape) == 2 and shape[1] == 2 else ""
        raise ValueError(f"'edge_index' must have shape [2, num_edges], got {list(shape)}{hint}")
    dtype = edge_index.dtype
    if (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool) and shape[1]:
        raise TypeError(f"'edge_index' must have an integer dtype such as torch.long, got {dtype}")


def check_node_ids(edges: Int64s, num_nodes: int, where: str = "") -> None:
    # As unsigned numbers, negative ids are the largest.
    if edges.size and edges.view(np.uint64).max() >= num_nodes:
        if edges.min() < 0:
            raise ValueError(f"'edge_index'{where} has the negative node id {edges.min()}")
        raise ValueError(
            f"'edge_index'{where} has the node id {edges.max()}, but 'num_nodes' is {num_nodes}"
        )


def read_graphs(data: Data, structure: Structure, names: Attributes) -> GraphSet:
    """Add to `structure` the attributes that label nodes and break ties."""
    stored = data._store._mapping
    num_nodes, num_edges = int(structure.node_ptr[-1]), len(structure.source)
    node_rows = _read_rows(stored, names.node, NODE_ATTRS, num_nodes, "node")
    edge_rows = _read_rows(stored, names.edge, EDGE_ATTRS, num_edges, "edge")
    if structure.adjacency_values is not None and names.edge is None:
        edge_rows.append(tensor_rows(structure.adjacency_values))
    if structure.edge_ids is not None:
        edge_rows = [rows[structure.edge_ids] for rows in edge_rows]
    label_rows = _read_rows(stored, None, LABEL_ATTRS, num_nodes, "node") if names.label else []
    return GraphSet(
        *structure[:4],
        join_rows(num_nodes, node_rows),
        join_rows(num_edges, edge_rows),
        join_rows(num_nodes, label_rows),
    )


def _read_rows(
    stored: dict[str, Any], names: Sequence[str] | None, usual: Sequence[str], count: int, kind: str
) -> list[Int32s]:
    parts = []
    for name in usual if names is None else names:
        value = stored.get(name)
        if value is None:
            if names is None:
                continue
            raise ValueError(f"'{kind}_attrs' names '{name}', but the graph has {sorted(stored)}")
        if not isinstance(value, Tensor):
            raise TypeError(
                f"'{name}' must be a tensor, got '{type(value).__name__}'. Convert it, or leave it "
                f"out with '{kind}_attrs'."
            )
        if value.shape[:1] != (count,):
            raise ValueError(
                f"'{name}' must have one row for each of the {count} {kind}s, got shape "
                f"{list(value.shape)}"
            )
        parts.append(tensor_rows(value))
    return parts


def node_and_edge_tensors(data: Data) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The tensors that PyG takes to have a row per node, and those with a row per edge."""
    tensors = {
        key: value
        for key, value in data
        if isinstance(value, Tensor) and key not in ("edge_index", "adj_t")
    }
    of_nodes = {key: value for key, value in tensors.items() if data.is_node_attr(key)}
    return of_nodes, {key: value for key, value in tensors.items() if data.is_edge_attr(key)}


def as_matrix(value: Tensor) -> Tensor:
    """A dense tensor with the same rows, and two dimensions."""
    value = value.to_dense()
    return value.unsqueeze(1) if value.dim() == 1 else value.flatten(1)


def tensor_rows(value: Tensor) -> Int32s:
    if value.layout != torch.strided:
        return _sparse_rows(value)
    if value.dtype.is_complex:
        value = torch.view_as_real(value.resolve_conj())
    elif value.dtype.is_floating_point and value.dtype.itemsize < 4:
        value = value.float()
    array = value.numpy(force=True)
    return as_rows(array.reshape(len(array), math.prod(array.shape[1:])))


def _sparse_rows(value: Tensor) -> Int32s:
    """List each row's nonzeros as (signed distance from the end, value): the dense order."""
    matrix = value.detach().cpu().to_sparse_coo().coalesce()
    if matrix.dim() != 2 or matrix.sparse_dim() != 2:
        return tensor_rows(matrix.to_dense())
    values: NDArray[np.float64] = matrix.values().double().numpy()
    row, column = matrix.indices().numpy()[:, values != 0]
    values = values[values != 0]
    position = np.arange(len(row)) - np.searchsorted(row, row)
    table = np.zeros((len(matrix), position.max(initial=0) + 1, 2))
    table[row, position, 0] = np.copysign(matrix.size(1) - column, values)
    table[row, position, 1] = values
    return as_rows(table.reshape(len(table), 2 * table.shape[1]))
