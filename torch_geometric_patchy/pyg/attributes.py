"""The attributes of nodes and edges: as rows that label and break ties, and as plain matrices."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric.data import Data

from ..fields.graphs import GraphSet
from ..fields.runtime.arrays import Int32s
from ..fields.runtime.rows import as_rows, join_rows, sparse_rows
from .internals import attributes
from .structure import Structure

NODE_ATTRS = ("x", "z", "pos")
EDGE_ATTRS = ("edge_attr", "edge_type", "edge_weight")
LABEL_ATTRS = ("x", "z")


class Attributes(NamedTuple):
    """Names of the attributes to read. None stands for those present of the usual ones."""

    node: Sequence[str] | None = ()
    edge: Sequence[str] | None = ()
    label: bool = False

    def tie_breakers(self, data: Data) -> list[str]:
        nodes = NODE_ATTRS if self.node is None else self.node
        names, stored = (
            (*nodes, *(EDGE_ATTRS if self.edge is None else self.edge)),
            attributes(data),
        )
        return [name for name in names if name in stored]


def read_graphs(data: Data, structure: Structure, names: Attributes) -> GraphSet:
    """Add to `structure` the attributes that label nodes and break ties."""
    stored = attributes(data)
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
    stored: Mapping[str, Any],
    names: Sequence[str] | None,
    usual: Sequence[str],
    count: int,
    kind: str,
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


def node_tensors(data: Data) -> dict[str, Tensor]:
    """Those that PyG takes to have a row per node, in a layout that `index_select` accepts."""
    return _with_rows(data, data.is_node_attr, data.num_nodes)


def edge_tensors(data: Data) -> dict[str, Tensor]:
    return _with_rows(data, data.is_edge_attr, data.num_edges)


def _with_rows(data: Data, belongs: Callable[[str], bool], count: int) -> dict[str, Tensor]:
    """PyG goes by size, and a link split can have as many labeled pairs as nodes or edges."""
    return {
        key: value if value.layout == torch.strided else value.to_sparse_coo().coalesce()
        for key, value in data
        if isinstance(value, Tensor)
        and key not in ("edge_index", "adj_t")
        and "edge_label" not in key
        and value.shape[:1] == (count,)
        and data.__cat_dim__(key, value) == 0
        and belongs(key)
    }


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
    matrix = value.detach().cpu().to_sparse_coo().coalesce()
    if matrix.dim() != 2 or matrix.sparse_dim() != 2:
        return tensor_rows(matrix.to_dense())
    values: NDArray[np.float64] = matrix.values().double().numpy()
    row, column = matrix.indices().numpy()[:, values != 0]
    return sparse_rows((len(matrix), matrix.size(1)), row, column, values[values != 0])
