"""Read the nodes and edges of PyG graphs into arrays, and refuse those that are malformed."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.typing import Adj, SparseTensor

from ..fields.runtime.arrays import Int64s
from .internals import attributes, batch_bounds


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
    slices = batch_bounds(data).get("edge_index", structure.edge_ptr)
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
    if (
        len(node_ptr) != len(edge_ptr)
        or (node_ptr[0], edge_ptr[0], edge_ptr[-1]) != (0, 0, edges.shape[1])
        or min(np.diff(node_ptr).min(), np.diff(edge_ptr).min()) < 0
    ):
        raise ValueError("The dataset's 'slices' do not fit its nodes and edges. Process it again.")
    node_ptr, edge_ptr = (np.ascontiguousarray(ptr, np.int64) for ptr in (node_ptr, edge_ptr))
    has_edges = np.flatnonzero(np.diff(edge_ptr))
    if len(has_edges):
        largest = np.maximum.reduceat(edges.view(np.uint64), edge_ptr[has_edges], axis=1).max(0)
        sizes = np.diff(node_ptr)
        for g in has_edges[largest >= sizes[has_edges].view(np.uint64)]:
            check_node_ids(edges[:, edge_ptr[g] : edge_ptr[g + 1]], sizes[g], f" of graph {g}")
    return Structure(node_ptr, edge_ptr, edges[0], edges[1], edge_index.device)


def read_edges(data: Data) -> tuple[Tensor, Tensor | None]:
    """The edges as a plain `edge_index`, and the values of `adj_t` if they came from there."""
    edge_index = attributes(data).get("edge_index")
    if edge_index is None:
        if "adj_t" in data:
            return from_adjacency_matrix(data.adj_t)
        for key in ("face", "adj", "pos"):
            if key in data and data.num_nodes > 1:
                raise ValueError(
                    f"The graph has '{key}' but neither 'edge_index' nor 'adj_t'. Add its edges "
                    f"first, with a transform such as 'FaceToEdge' or 'KNNGraph'."
                )
        tensors = (value for value in attributes(data).values() if isinstance(value, Tensor))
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
