"""The network around a stack of convolutions, which our models share with their baselines."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import GELU, Identity, Module, ModuleList, Sequential, functional
from torch_geometric.nn import BatchNorm, Linear
from torch_geometric.nn.inits import reset
from torch_geometric.utils import scatter

from ..arguments import check_choice, check_flag, check_integer, check_probability
from ..patches.depth import check_depth
from ..patches.eager import is_eager
from ..patches.format import Patches
from ..patches.gather import widened
from .dropout import cheap_dropout
from .encoder import as_features, encoded_size
from .heads import HEADS, new_head

_NORMS: dict[str, Callable[..., Module]] = {
    "batch": partial(BatchNorm, allow_single_element=True),
    "layer": torch.nn.LayerNorm,
}
BLOCKS = ("plain", "post_norm", "pre_norm")
_ROUNDING = 1e-5
# Without a norm, these keep an additive head's inputs small, and its sum the size of its mean.
_ADDITIVE_SCALE, _TYPICAL_NODES = 0.3, 24


class Stack(Module):
    """A linear map, blocks around a convolution each, then a pool and a head.

    `new_conv` gets a layer's output size. `RoleNet` describes the other arguments.
    """

    # What a network has that was pickled whole in format 1.
    block, is_additive, passes = "plain", False, 1

    def __init__(
        self,
        new_conv: Callable[[int], Module],
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        node_encoder: Module | None = None,
        edge_encoder: Module | None = None,
        pool: str | Sequence[str] | None = "sum",
        norm: str | None = "batch",
        residual: bool = True,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        *,
        block: str = "plain",
        skip: bool = False,
        head: str = "mlp",
        passes: int = 1,
    ) -> None:
        super().__init__()
        if in_channels != -1:
            check_integer("in_channels", in_channels, 1, also="-1")
        width = check_integer("hidden_channels", hidden_channels, 1)
        check_integer("num_layers", num_layers, 1)
        check_integer("out_channels", out_channels, 1)
        pools = [pool] if isinstance(pool, str) else pool or []
        self.pools = [
            check_choice("pool", name, ("sum", "mean", "max"), also="None") for name in pools
        ]
        self.residual = check_flag("residual", residual)
        self.dropout = check_probability("dropout", dropout)
        self.input_dropout = check_probability("input_dropout", input_dropout)
        self.block = check_choice("block", block, BLOCKS)
        self.passes = check_integer("passes", passes, 1)
        self.is_additive = check_choice("head", head, HEADS) == "additive"
        new_norm = (
            Identity if norm is None else _NORMS[check_choice("norm", norm, _NORMS, also="None")]
        )

        self.node_encoder, self.edge_encoder = node_encoder, edge_encoder
        # Each such block starts with linear maps, so an embedding needs none of its own.
        is_ready = block == "pre_norm" and encoded_size(node_encoder) == width
        self.lin = (
            Identity() if is_ready else Linear(encoded_size(node_encoder) or in_channels, width)
        )
        self.convs = ModuleList(new_conv(width) for _ in range(num_layers - self._ends_in_conv()))
        self.norms = ModuleList(new_norm(width) for _ in self.convs)
        if check_flag("skip", skip):
            self.skips = ModuleList(torch.nn.Linear(width, width, bias=False) for _ in self.convs)
        if block != "plain":
            last = Identity if block == "pre_norm" else new_norm
            self.feed_forwards = ModuleList(
                Sequential(GELU(), Linear(width, width), last(width)) for _ in self.convs
            )
        if self._ends_in_conv():
            self.head: Module = new_conv(out_channels)
        elif self.pools:
            norm_of_pools = partial(self._norm_of_pools, new_norm, head == "wide")
            self.head = new_head(head, len(self.pools) * width, width, out_channels, norm_of_pools)
        else:
            self.head = Sequential(new_norm(width), Linear(width, out_channels))

    def _norm_of_pools(
        self, new_norm: Callable[..., Module], is_wide: bool, channels: int
    ) -> Module:
        if self.block == "pre_norm":
            new_norm = _NORMS["batch"]  # Graphs differ little in their pools, until it is centered.
        # A maximum can be the same in all graphs, and a norm would then magnify mere drift.
        has_drift = "max" in self.pools and (is_wide or self.block != "plain")
        return new_norm(channels, eps=1e-2 if has_drift else 1e-5)

    def _ends_in_conv(self) -> bool:
        return not self.pools and self.block != "pre_norm"

    def check_depth(self, patches: Patches | None) -> None:
        check_depth(self.passes * len(self.convs) + self._ends_in_conv(), patches)

    def reset_parameters(self) -> None:
        r"""Resets all learnable parameters of the module."""
        for child in self.children():
            reset(child)

    def encode_edges(self, edge_attr: Tensor | None) -> Tensor | None:
        return edge_attr if edge_attr is None else _encode(self.edge_encoder, edge_attr)

    def run(
        self,
        x: Tensor,
        convolve: Callable[[Module, Tensor], Tensor],
        batch: Tensor,
        num_graphs: int | None,
        added: Tensor | None = None,
    ) -> Tensor:
        x = as_features(_encode(self.node_encoder, x), "x")
        x = self.lin(cheap_dropout(x, self.input_dropout, self.training))
        x = x if added is None else x + added
        for i in list(range(len(self.convs))) * self.passes:
            update = cheap_dropout(self._update(i, x, convolve), self.dropout, self.training)
            x = x + update if self.residual else update
        if not self.pools:
            return convolve(self.head, x) if self._ends_in_conv() else self.head(x)
        if self.is_additive:
            return self.head(self._scaled_pools(widened(x), batch, num_graphs).to(x.dtype))
        pooled = [self._pool(widened(x), batch, num_graphs, pool) for pool in self.pools]
        return self.head(torch.cat(pooled, 1).to(x.dtype))

    def _update(self, i: int, x: Tensor, convolve: Callable[[Module, Tensor], Tensor]) -> Tensor:
        x = self.norms[i](x) if self.block == "pre_norm" else x
        out = convolve(self.convs[i], x)
        out = out + self.skips[i](x) if hasattr(self, "skips") else out
        if self.block == "pre_norm":
            activation, linear, _ = self.feed_forwards[i].children()
            return linear(cheap_dropout(activation(out), self.dropout, self.training))
        out = self.norms[i](out)
        return out.relu() if self.block == "plain" else self.feed_forwards[i](out)

    def _scaled_pools(self, x: Tensor, batch: Tensor, num_graphs: int | None) -> Tensor:
        x = functional.layer_norm(x, x.shape[1:])
        scales = [_ADDITIVE_SCALE / (_TYPICAL_NODES if p == "sum" else 1) for p in self.pools]
        pooled = (self._pool(x, batch, num_graphs, pool) for pool in self.pools)
        return torch.cat([part * scale for part, scale in zip(pooled, scales, strict=True)], 1)

    def _pool(self, x: Tensor, batch: Tensor, num_graphs: int | None, pool: str) -> Tensor:
        if pool != "max" or not (x.requires_grad and is_eager(x)):
            return scatter(x, batch, 0, num_graphs, pool)
        # Symmetric nodes differ by rounding, and must share the gradient, which explanations show.
        # On a CPU this is also several times faster than the gradient of `scatter`.
        top = scatter(x.detach(), batch, 0, num_graphs, pool)
        ties = (x >= (top - _ROUNDING * (1 + top.abs())).index_select(0, batch)).to(x.dtype)
        total, count = (scatter(part, batch, 0, len(top)) for part in (x * ties, ties))
        return top + (total - total.detach()) / count.clamp(min=1)


def encoded_edge_dim(edge_dim: int | None, edge_encoder: Module | None) -> int | None:
    if edge_dim is None and edge_encoder is not None:
        edge_dim = encoded_size(edge_encoder)
        if edge_dim is None:
            raise ValueError("Set 'edge_dim' to the number of features that 'edge_encoder' returns")
    return edge_dim


def _encode(encoder: Module | None, value: Tensor) -> Tensor:
    if encoder is None:
        return value
    # An `Embedding` turns a column of codes into shape [N, 1, C].
    return encoder(value).flatten(1)
