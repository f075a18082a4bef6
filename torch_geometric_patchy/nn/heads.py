"""What turns the pools of a graph into its output."""

from collections.abc import Callable

from torch.nn import GELU, Dropout, Module, ReLU, Sequential
from torch_geometric.nn import Linear

HEADS = ("mlp", "linear", "additive", "wide")
_MLP_DROPOUT = 0.2
_WIDE_CHANNELS, _WIDE_INPUT_DROPOUT, _WIDE_DROPOUT = 512, 0.1, 0.3


class WideHead(Sequential):
    """A head has one row for each graph, so its parameters cost far less time than a block's."""


def new_head(
    kind: str, pooled: int, width: int, out_channels: int, new_norm: Callable[[int], Module]
) -> Module:
    if kind == "additive":
        return Linear(pooled, out_channels)
    norm = new_norm(pooled)
    if kind == "linear":
        return Sequential(norm, Linear(pooled, out_channels))
    if kind == "mlp":
        hidden = Linear(pooled, 2 * width), ReLU(), Dropout(_MLP_DROPOUT)
        return Sequential(norm, *hidden, Linear(2 * width, out_channels))
    layers = [norm, Dropout(_WIDE_INPUT_DROPOUT)]
    for size in (pooled, _WIDE_CHANNELS):
        layers += [Linear(size, _WIDE_CHANNELS), GELU(), Dropout(_WIDE_DROPOUT)]
    return WideHead(*layers, Linear(_WIDE_CHANNELS, out_channels))
