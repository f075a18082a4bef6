"""Reach all graphs of a dataset at once, through the storage of an `InMemoryDataset`."""

import copy
from collections.abc import Iterable

import numpy as np
from torch_geometric.data import Data, InMemoryDataset

from ..fields.runtime.arrays import Int64s
from .attributes import NODE_ATTRS
from .internals import bounds_of, storage_of, stored_ids, stored_node_counts, with_storage


def as_in_memory(graphs: Iterable[Data]) -> InMemoryDataset:
    """A dataset of `graphs` that has no `transform`, and whose keys can change freely."""
    if (
        isinstance(graphs, InMemoryDataset)
        and type(graphs).get is InMemoryDataset.get
        and graphs.transform is None
        and 2 * len(graphs) > graphs.len()
    ):
        whole = with_storage(graphs, copy.copy(storage_of(graphs)), dict(bounds_of(graphs)) or None)
        return whole if (ids := stored_ids(graphs)) is None else whole[ids]
    listed = [copy.copy(graph) for graph in graphs]
    return with_storage(
        InMemoryDataset(), *(InMemoryDataset.collate(listed) if listed else (None, None))
    )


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
    if any(not np.array_equal(slices[key], node_ptr) for key in NODE_ATTRS if key in slices):
        return None
    return node_ptr, slices["edge_index"].numpy()
