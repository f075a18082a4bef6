"""Reach all graphs of a dataset at once, through the storage of an `InMemoryDataset`."""

import copy
from collections.abc import Iterable

import numpy as np
from torch_geometric.data import Data, InMemoryDataset

from .fields.jit import Int64s
from .inputs import NODE_ATTRS


def as_in_memory(graphs: Iterable[Data]) -> InMemoryDataset:
    """A dataset of `graphs` that has no `transform`, and whose keys can change freely."""
    if (
        isinstance(graphs, InMemoryDataset)
        and type(graphs).get is InMemoryDataset.get
        and graphs.transform is None
        and 2 * len(graphs) > graphs.len()
    ):
        dataset = copy.copy(graphs)
        dataset._data, dataset.slices = copy.copy(graphs._data), copy.copy(graphs.slices)
        dataset._data_list = None
        return dataset
    dataset = InMemoryDataset()
    listed = [copy.copy(graph) for graph in graphs]
    if listed:
        dataset._data, dataset.slices = InMemoryDataset.collate(listed)
    else:
        dataset._indices = []
    return dataset


def stored_bounds(dataset: InMemoryDataset) -> tuple[Int64s, Int64s] | None:
    """Each graph's first node and edge in the storage, or None if only the graphs can tell."""
    slices, storage = dataset.slices, dataset._data
    if slices is None or not isinstance(storage, Data) or "edge_index" not in slices:
        return None
    if "num_nodes" in storage:
        node_ptr = np.cumsum([0, *storage._store._num_nodes])
    elif "x" in slices or "pos" in slices:
        node_ptr = slices["x" if "x" in slices else "pos"].numpy()
    else:
        return None
    if any(not np.array_equal(slices[key], node_ptr) for key in NODE_ATTRS if key in slices):
        return None
    return node_ptr, slices["edge_index"].numpy()
