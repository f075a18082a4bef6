"""Batches cut from a dataset's concatenated tensors, without making a `Data` for each graph."""

from collections.abc import Collection
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric.data import Batch, Data, InMemoryDataset

from ..fields.runtime.arrays import Int64s
from ..fields.runtime.jit import kernel
from ..pyg.internals import bounds_of, storage_of

# The attributes for which it is certain how PyG would batch them.
_PLAIN = {"x", "edge_attr", "edge_weight", "y", "random_walk_pe"}
_KNOWN = {*_PLAIN, "edge_index", "patches", "batch", "num_graphs"}


class Batches:
    """`keys` are the attributes that a model reads, or None if it may read any."""

    def __init__(self, graphs: InMemoryDataset, keys: Collection[str] | None) -> None:
        self.graphs, storage, bounds = graphs, storage_of(graphs), bounds_of(graphs)
        self.is_cut = (
            keys is not None
            and _KNOWN.issuperset(keys)
            and type(storage) is Data
            and bool(bounds)
            and "x" in storage
        )
        if not self.is_cut:
            return
        wanted = {*(keys or ()), "y"}.intersection(storage.keys())
        self.columns = {key: _Column(storage[key], bounds[key]) for key in wanted & _PLAIN}
        self.edges = _Column(storage.edge_index.t(), bounds["edge_index"])
        self.sizes = bounds["x"].diff().numpy()
        patches = storage.patches if "patches" in wanted else {}
        self.patches = {key: _Column(patches[key], bounds["patches"][key]) for key in patches}

    def __call__(self, ids: Int64s) -> Data:
        if not self.is_cut:
            return Batch.from_data_list([self.graphs[i] for i in ids.tolist()])
        sizes = self.sizes[ids]
        first_node = np.repeat(np.cumsum(sizes) - sizes, self.edges.counts[ids])
        return Data(
            **{key: column.take(ids) for key, column in self.columns.items()},
            edge_index=self.edges.take(ids).t().contiguous().add_(torch.from_numpy(first_node)),
            patches={key: column.take(ids) for key, column in self.patches.items()} or None,
            batch=torch.from_numpy(np.repeat(np.arange(len(ids)), sizes)),
            num_graphs=len(ids),
        )


class _Column:
    def __init__(self, value: Tensor, bounds: Tensor) -> None:
        self.value = value.detach().to_dense().contiguous()
        self.counts, self.row_bytes = (
            bounds.diff().numpy(),
            value.shape[1:].numel() * value.itemsize,
        )
        self.bytes, self.starts = _bytes(self.value), bounds.numpy() * self.row_bytes

    def take(self, ids: Int64s) -> Tensor:
        out = self.value.new_empty(int(self.counts[ids].sum()), *self.value.shape[1:])
        if out.numel():
            _copy_ranges(self.bytes, self.starts, ids, _bytes(out))
        return out


def _bytes(value: Tensor) -> NDArray[np.uint8]:
    return value.flatten().view(torch.uint8).numpy() if value.numel() else np.empty(0, np.uint8)


@kernel
def _copy_ranges(source: NDArray[Any], starts: Int64s, ids: Int64s, out: NDArray[Any]) -> None:
    at = 0
    for i in ids:
        part, into = source[starts[i] : starts[i + 1]], out[at:]
        for j in range(len(part)):
            into[j] = part[j]
        at += len(part)
