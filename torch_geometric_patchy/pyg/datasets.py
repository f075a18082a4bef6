"""Reach all graphs of a dataset at once, through the storage of an `InMemoryDataset`."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.utils import cumsum

from ..fields.runtime.arrays import Int64s
from .attributes import EDGE_ATTRS, NODE_ATTRS, edge_tensors
from .internals import (
    attributes,
    bounds_of,
    is_subset,
    set_node_counts,
    storage_of,
    stored_node_counts,
    with_storage,
)


def as_in_memory(graphs: Iterable[Data]) -> InMemoryDataset:
    """A dataset of just `graphs` that has no `transform`, and whose keys can change freely."""
    if (
        isinstance(graphs, InMemoryDataset)
        and type(graphs).get is InMemoryDataset.get
        and graphs.transform is None
        and len(graphs)
    ):
        storage, bounds = copy.copy(storage_of(graphs)), dict(bounds_of(graphs))
        # `TUDataset` leaves the last graphs out of the edges' bounds if they have no edges.
        lengths = {len(starts) for starts in bounds.values() if isinstance(starts, Tensor)}
        if not is_subset(graphs) and len(lengths) <= 1:
            return with_storage(graphs, storage, bounds or None)
        if len(graphs) > 1 and _keep_only(storage, bounds, torch.as_tensor(list(graphs.indices()))):
            return with_storage(graphs, storage, bounds)
    return collated(with_same_keys(graphs))


def collated(graphs: list[Data]) -> InMemoryDataset:
    """A dataset of what `with_same_keys` returned."""
    parts = InMemoryDataset.collate(graphs) if graphs else (None, None)
    return with_storage(InMemoryDataset(), *parts)


def _keep_only(storage: Data, bounds: dict[str, Any], ids: Tensor) -> bool:
    """Cut both down to the graphs `ids`, or say that only the graphs themselves can tell how."""
    if not isinstance(storage, Data) or not bounds:
        return False
    for key, starts in bounds.items():
        value = storage[key]
        dim = storage.__cat_dim__(key, value) if type(value) is Tensor else None
        if isinstance(value, list) and isinstance(starts, Tensor):
            storage[key], bounds[key] = [value[i] for i in ids.tolist()], torch.arange(len(ids) + 1)
        elif isinstance(dim, int) and value.layout == torch.strided:
            counts = starts.diff()[ids]
            bounds[key] = cumsum(counts)
            shift = (starts[ids] - bounds[key][:-1]).repeat_interleave(counts)
            storage[key] = value.index_select(
                dim, (torch.arange(len(shift)) + shift).to(value.device)
            )
        else:
            return False
    if (sizes := stored_node_counts(storage)) is not None:
        set_node_counts(storage, [sizes[i] for i in ids.tolist()])
    return True


def with_same_keys(graphs: Iterable[Data]) -> list[Data]:
    """Copies that PyG can collate. It takes the keys of the first graph, and drops all others."""
    copies = [copy.copy(graph) for graph in graphs]
    if not all(isinstance(graph, Data) for graph in copies):
        return copies
    has_edges = [_has_edges(graph) for graph in copies]
    if any(has_edges) and not all(has_edges):
        without_edges = [graph for graph in copies if not _has_edges(graph)]
        _fill_in_edges(copies[has_edges.index(True)], without_edges)
    owners = {key: i for i, graph in enumerate(copies) for key in attributes(graph)}
    for i, graph in enumerate(copies):
        if "num_nodes" in owners:
            graph.num_nodes = graph.num_nodes
        if missing := owners.keys() - attributes(graph).keys():
            key = min(missing)
            raise ValueError(
                f"Graph {i} has no {key!r}, but graph {owners[key]} does. Give it to all or none."
            )
    return copies


def _has_edges(graph: Data) -> bool:
    edge_index = attributes(graph).get("edge_index")
    return "adj_t" in attributes(graph) or (
        edge_index is not None and len(edge_index.flatten()) > 0
    )


def _fill_in_edges(example: Data, without_edges: Iterable[Data]) -> None:
    """A lone atom often has no edge attributes, or empty ones of another shape or dtype."""
    if not isinstance(attributes(example).get("edge_index"), Tensor):
        return
    empty = {key: value[:0] for key, value in edge_tensors(example).items() if "edge" in key}
    for graph in without_edges:
        for key in EDGE_ATTRS:
            graph[key] = None
        graph.update({**empty, "edge_index": example.edge_index[:, :0]})


def stored_bounds(dataset: InMemoryDataset) -> tuple[Int64s, Int64s] | None:
    """Each graph's first node and edge in the storage, or None if only the graphs can tell."""
    slices, storage = bounds_of(dataset), storage_of(dataset)
    if not isinstance(storage, Data) or "edge_index" not in slices:
        return None
    if (counts := stored_node_counts(storage)) is not None:
        node_ptr = np.cumsum([0, *counts])
    elif "x" in slices or "pos" in slices:
        node_ptr = slices["x" if "x" in slices else "pos"].numpy()
    else:
        return None
    edge_ptr = slices["edge_index"].numpy()
    for keys, starts in ((NODE_ATTRS, node_ptr), (EDGE_ATTRS, edge_ptr)):
        if any(not np.array_equal(slices[key], starts) for key in keys if key in slices):
            return None
    return node_ptr, edge_ptr
