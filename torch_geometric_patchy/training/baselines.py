"""PyG's layers in the same network as `PatchyNet`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor
from torch.nn import Module, ReLU, Sequential
from torch_geometric.nn import (
    BatchNorm,
    ChebConv,
    GATConv,
    GCNConv,
    GINConv,
    GINEConv,
    Linear,
    SAGEConv,
)
from torch_geometric.utils import degree

from ..nn.ops import neighbor_sum
from ..nn.stack import Stack

WALK_LENGTH = 20
_HEADS = 4

# These four sum their messages without storing one per edge. The results are PyG's, several times
# sooner on dense graphs.


class _GCNConv(GCNConv):
    def propagate(self, edge_index: Tensor, x: Tensor, edge_weight: Tensor) -> Tensor:
        return neighbor_sum(x, edge_index[0], edge_index[1], edge_weight)


class _ChebConv(ChebConv):
    def propagate(self, edge_index: Tensor, x: Tensor, norm: Tensor) -> Tensor:
        return neighbor_sum(x, edge_index[0], edge_index[1], norm)


class _GINConv(GINConv):
    def propagate(self, edge_index: Tensor, x: tuple[Tensor, Tensor], size: None) -> Tensor:
        return neighbor_sum(x[0], edge_index[0], edge_index[1])


class _SAGEConv(SAGEConv):
    def propagate(self, edge_index: Tensor, x: tuple[Tensor, Tensor], size: None) -> Tensor:
        count = degree(edge_index[1], x[0].size(0), x[0].dtype).clamp(min=1)
        return neighbor_sum(x[0], edge_index[0], edge_index[1]) / count.unsqueeze(1)


def _gat(in_channels: int, edge_dim: int | None, out_channels: int) -> Module:
    heads = math.gcd(out_channels, _HEADS)
    return GATConv(in_channels, out_channels // heads, heads, edge_dim=edge_dim)


def _gin(in_channels: int, edge_dim: int | None, out_channels: int) -> Module:
    mlp = Sequential(
        Linear(in_channels, in_channels),
        BatchNorm(in_channels, allow_single_element=True),
        ReLU(),
        Linear(in_channels, out_channels),
    )
    return GINEConv(mlp, edge_dim=edge_dim) if edge_dim else _GINConv(mlp)


LAYERS: dict[str, Callable[[int, int | None, int], Module]] = {
    "gcn": lambda in_channels, edge_dim, out_channels: _GCNConv(in_channels, out_channels),
    "cheb": lambda in_channels, edge_dim, out_channels: _ChebConv(in_channels, out_channels, K=3),
    "gin": _gin,
    "gine-rwse": _gin,
    "sage": lambda in_channels, edge_dim, out_channels: _SAGEConv(in_channels, out_channels),
    "gat": _gat,
    "mlp": lambda in_channels, edge_dim, out_channels: Linear(in_channels, out_channels),
}
READ_EDGE_FEATURES = ("gin", "gine-rwse", "gat")


class Baseline(Stack):
    """`layer` is a key of `LAYERS`. "gine-rwse" adds random-walk features to its input."""

    def __init__(
        self,
        layer: str,
        in_channels: int,
        hidden_channels: int,
        edge_dim: int | None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            partial(LAYERS[layer], hidden_channels, edge_dim),
            in_channels,
            hidden_channels,
            **kwargs,
        )
        if layer == "gine-rwse":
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

        def convolve(conv: Module, hidden: Tensor) -> Tensor:
            if getattr(conv, "edge_dim", None) or isinstance(conv, GINEConv):
                return conv(hidden, edge_index, edge_attr)
            return conv(hidden) if isinstance(conv, Linear) else conv(hidden, edge_index)

        walks = self.walks(random_walk_pe) if hasattr(self, "walks") else None
        return self.run(x, convolve, batch, num_graphs, walks)
