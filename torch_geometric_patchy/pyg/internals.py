"""Every use of PyG's private attributes. A new version of PyG can break this file alone."""

import copy
from collections.abc import Mapping
from typing import Any

from torch import Tensor
from torch_geometric.data import Batch, Data, InMemoryDataset


def attributes(data: Data) -> Mapping[str, Any]:
    """What `data` stores. `to_dict` would copy it, and `in` would list all keys each time."""
    return data._store._mapping


def storage_of(dataset: InMemoryDataset) -> Any:
    """All graphs' attributes, concatenated. `data` would warn, and clear the dataset's cache."""
    return dataset._data


def bounds_of(dataset: InMemoryDataset) -> dict[str, Any]:
    """For each attribute, where each graph's rows start. A dataset of one graph has none."""
    return dataset.slices or {}


def stored_node_counts(storage: Data) -> list[int] | None:
    """Each graph's `num_nodes`, if the graphs had that attribute."""
    return storage._store._num_nodes if "num_nodes" in storage else None


def is_subset(dataset: InMemoryDataset) -> bool:
    """Whether it lists some of its storage's graphs, or all in another order."""
    return dataset._indices is not None


def with_storage(
    dataset: InMemoryDataset, storage: Data | None, bounds: dict[str, Any] | None
) -> InMemoryDataset:
    """A dataset like this one that lists all graphs of `storage`, or none if there is none."""
    dataset = copy.copy(dataset)
    dataset._data, dataset.slices, dataset._data_list = storage, bounds, None
    dataset._indices = [] if storage is None else None
    return dataset


def set_node_counts(storage: Data, counts: list[int]) -> None:
    storage._store._num_nodes, storage.num_nodes = counts, sum(counts)


def batch_bounds(batch: Batch) -> Mapping[str, Any]:
    """As `bounds_of`. A batch that was not made of a list of graphs has none."""
    return getattr(batch, "_slice_dict", {})


def add_batch_bounds(batch: Batch, key: str, bounds: dict[str, Tensor]) -> None:
    """Let `to_data_list` split the dict `batch[key]`, whose ids need no offsets."""
    if batch_bounds(batch):
        # New dicts, because the caller's batch shares these with its shallow copy.
        batch._slice_dict = {**batch._slice_dict, key: bounds}
        batch._inc_dict = {**batch._inc_dict, key: dict.fromkeys(bounds)}
