"""The network around a stack of convolutions, which our models share with their baselines."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import GELU, Dropout, Identity, Module, ModuleList, ReLU, Sequential, functional
from torch_geometric.nn import BatchNorm, Linear
from torch_geometric.nn.inits import reset
from torch_geometric.utils import scatter

from ..arguments import check_choice, check_flag, check_integer, check_probability
from ..patches.eager import is_eager
from ..patches.gather import widened
from .encoder import as_features, encoded_size

_NORMS: dict[str, Callable[..., Module]] = {
    "batch": partial(BatchNorm, allow_single_element=True),
    "layer": torch.nn.LayerNorm,
}
_HEAD_DROPOUT, _ROUNDING = 0.2, 1e-5


class Stack(Module):
    """A linear map, blocks of convolution, norm, ReLU and dropout, then a pool and a head.

    Without a pool, the last convolution is the output. `new_conv` gets a layer's output size.
    `feed_forward` puts GELU, a linear map and a second norm in place of the ReLU, and the head
    then needs no hidden layer. `PatchyNet` describes the other arguments.
    """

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
        feed_forward: bool = False,
    ) -> None:
        super().__init__()
        if in_channels != -1:
            check_integer("in_channels", in_channels, 1, also="-1")
        check_integer("hidden_channels", hidden_channels, 1)
        check_integer("num_layers", num_layers, 1)
        check_integer("out_channels", out_channels, 1)
        pools = [pool] if isinstance(pool, str) else pool or []
        self.pools = [
            check_choice("pool", name, ("sum", "mean", "max"), also="None") for name in pools
        ]
        self.residual = check_flag("residual", residual)
        self.dropout = check_probability("dropout", dropout)
        self.input_dropout = check_probability("input_dropout", input_dropout)
        new_norm = (
            Identity if norm is None else _NORMS[check_choice("norm", norm, _NORMS, also="None")]
        )

        self.node_encoder, self.edge_encoder = node_encoder, edge_encoder
        self.lin = Linear(encoded_size(node_encoder) or in_channels, hidden_channels)
        num_blocks = num_layers if self.pools else num_layers - 1
        self.convs = ModuleList(new_conv(hidden_channels) for _ in range(num_blocks))
        self.norms = ModuleList(new_norm(hidden_channels) for _ in range(num_blocks))
        square = hidden_channels, hidden_channels
        if feed_forward:
            self.feed_forwards = ModuleList(
                Sequential(GELU(), Linear(*square), new_norm(hidden_channels)) for _ in self.convs
            )
        if self.pools:
            pooled = len(self.pools) * hidden_channels
            hidden = []
            if not feed_forward:
                hidden = [Linear(pooled, 2 * hidden_channels), ReLU(), Dropout(_HEAD_DROPOUT)]
            last = Linear(2 * hidden_channels if hidden else pooled, out_channels)
            # A maximum can be the same in all graphs, and a norm would then magnify mere drift.
            eps = 1e-2 if feed_forward and "max" in self.pools else 1e-5
            self.head: Module = Sequential(new_norm(pooled, eps=eps), *hidden, last)
        else:
            self.head = new_conv(out_channels)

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
        x = self.lin(functional.dropout(x, self.input_dropout, self.training))
        x = x if added is None else x + added
        for i, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            update = norm(convolve(conv, x))
            update = (
                self.feed_forwards[i](update) if hasattr(self, "feed_forwards") else update.relu()
            )
            update = functional.dropout(update, self.dropout, self.training)
            x = x + update if self.residual else update
        if not self.pools:
            return convolve(self.head, x)
        pooled = [self._pool(widened(x), batch, num_graphs, pool) for pool in self.pools]
        return self.head(torch.cat(pooled, 1).to(x.dtype))

    def _pool(self, x: Tensor, batch: Tensor, num_graphs: int | None, pool: str) -> Tensor:
        pooled = scatter(x, batch, 0, num_graphs, pool)
        if pool != "max" or self.training or not (x.requires_grad and is_eager(x)):
            return pooled
        # Gradients in eval mode explain. Symmetric nodes differ by rounding, and must share them.
        top = pooled.detach()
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
