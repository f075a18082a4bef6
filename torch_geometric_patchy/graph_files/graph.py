"""A graph as any file gives it, and the `Data` that it becomes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch_geometric.data import Data

from ..io.edge_columns import simple_edges
from ..io.targets import narrowed
from ..pyg.attributes import EDGE_ATTRS, NODE_ATTRS

_TAKEN = {*EDGE_ATTRS, "node_names", "patches", "adj_t", "adj", "ptr", *dir(Data)} - {
    *NODE_ATTRS,
    "y",
}


class Graph(NamedTuple):
    """`pairs` has two node numbers for each edge. A weight is NaN where the file gives none."""

    names: Sequence[str]
    pairs: ArrayLike
    weights: ArrayLike | None
    directed: bool
    attributes: Mapping[str, list[Any]] = {}


def distinct_names(labels: Sequence[Any], ids: Sequence[Any]) -> list[str]:
    """A label that several nodes have is followed by each one's id."""
    names = [str(own if label is None else label) for label, own in zip(labels, ids, strict=True)]
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name} ({own})"
        for name, own in zip(names, ids, strict=True)
    ]


def two_sided(left: Sequence[Any], right: Sequence[Any]) -> list[str]:
    return [*(f"left {name}" for name in left), *(f"right {name}" for name in right)]


def as_data(graph: Graph) -> Data:
    weights = None
    if graph.weights is not None and not np.isnan(given := np.array(graph.weights, float)).all():
        weights = torch.from_numpy(np.where(np.isnan(given), 1, given)).float()
    pairs = torch.from_numpy(np.array(graph.pairs, np.int64).reshape(-1, 2).T.copy())
    edge_index, weights = simple_edges(pairs, weights, len(graph.names), graph.directed)
    data = Data(edge_index=edge_index, edge_weight=weights, num_nodes=len(graph.names))
    data.node_names = list(graph.names)
    for key, values in graph.attributes.items():
        is_numeric = all(isinstance(value, Real) for value in values)
        # PyG and the transform would take these names for what they mean in a `Data`.
        if key in _TAKEN or key.startswith("_") or (key in NODE_ATTRS and not is_numeric):
            key = f"node_{key}_attribute"
        array = np.array(values if is_numeric else [None])
        if array.dtype.kind in "bif":
            tensor = torch.from_numpy(array)
            data[key] = narrowed(tensor) if tensor.is_floating_point() else tensor
        else:
            data[key] = values
    return data
