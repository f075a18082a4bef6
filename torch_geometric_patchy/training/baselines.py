"""PyG's layers in the same network as `PatchyNet`."""

from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

import torch
import torch_geometric.nn
from torch import Tensor
from torch.nn import Module, Sequential
from torch_geometric.nn import (
    BatchNorm,
    ChebConv,
    GCNConv,
    GINConv,
    Linear,
    SAGEConv,
)
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import degree

from ..choices.models import BASELINES
from ..nn.ops import neighbor_sum
from ..nn.stack import Stack

WALK_LENGTH = 20


class Edges:
    """The edges of one pass. PyG's layers would each normalize them again."""

    def __init__(self, edge_index: Tensor, num_nodes: int, dtype: torch.dtype) -> None:
        self.index, self.size = edge_index, {"num_nodes": num_nodes, "dtype": dtype}

    @cached_property
    def for_gcn(self) -> tuple[Tensor, Tensor]:
        return gcn_norm(self.index, **self.size)

    @cached_property
    def for_cheb(self) -> tuple[Tensor, Tensor]:
        return ChebConv.__norm__(
            None, self.index, edge_weight=None, normalization="sym", **self.size
        )


# These four sum their messages without storing one per edge. The results are PyG's, several times
# sooner on dense graphs.


class _GCNConv(GCNConv):
    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        (source, target), weight = edges.for_gcn
        return neighbor_sum(self.lin(x), source, target, weight) + self.bias


class _ChebConv(ChebConv):
    def __norm__(self, edges: Edges, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        return edges.for_cheb

    def propagate(self, edge_index: Tensor, x: Tensor, norm: Tensor) -> Tensor:
        return neighbor_sum(x, edge_index[0], edge_index[1], norm)


class _GINConv(GINConv):
    def propagate(self, edge_index: Tensor, x: tuple[Tensor, Tensor], size: None) -> Tensor:
        return neighbor_sum(x[0], edge_index[0], edge_index[1])


class _SAGEConv(SAGEConv):
    def propagate(self, edge_index: Tensor, x: tuple[Tensor, Tensor], size: None) -> Tensor:
        count = degree(edge_index[1], x[0].size(0), x[0].dtype).clamp(min=1)
        return neighbor_sum(x[0], edge_index[0], edge_index[1]) / count.unsqueeze(1)


_FASTER = {"GCNConv": _GCNConv, "ChebConv": _ChebConv, "GINConv": _GINConv, "SAGEConv": _SAGEConv}
_NN = SimpleNamespace(**{**vars(torch_geometric.nn), **_FASTER})


def new_layer(name: str, in_channels: int, edge_dim: int | None, out_channels: int) -> Module:
    return BASELINES[name].build(_NN, in_channels, out_channels, edge_dim)


class Baseline(Stack):
    """`layer` is a key of `BASELINES`."""

    def __init__(
        self,
        layer: str,
        in_channels: int,
        hidden_channels: int,
        edge_dim: int | None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            partial(new_layer, layer, hidden_channels, edge_dim),
            in_channels,
            hidden_channels,
            **kwargs,
        )
        self.reads_edge_attr = bool(edge_dim)
        if BASELINES[layer].needs_walks:
            self.walks = Sequential(
                BatchNorm(WALK_LENGTH, allow_single_element=True),
                Linear(WALK_LENGTH, hidden_channels),
            )

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        batch: Tensor,
        num_graphs: int,
        edge_attr: Tensor | None = None,
        random_walk_pe: Tensor | None = None,
    ) -> Tensor:
        edge_attr = self.encode_edges(edge_attr)
        edges = Edges(edge_index, x.size(0), next(self.parameters()).dtype)

        def convolve(conv: Module, hidden: Tensor) -> Tensor:
            if self.reads_edge_attr:
                return conv(hidden, edge_index, edge_attr)
            if isinstance(conv, (_GCNConv, _ChebConv)):
                return conv(hidden, edges)
            return conv(hidden) if isinstance(conv, Linear) else conv(hidden, edge_index)

        walks = self.walks(random_walk_pe) if hasattr(self, "walks") else None
        return self.run(x, convolve, batch, num_graphs, walks)
