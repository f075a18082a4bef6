"""`PSCN`."""

import torch
from torch import Tensor
from torch.nn import Conv1d, Dropout, Flatten, Linear, ReLU, Sequential
from torch_geometric.nn.inits import reset
from torch_geometric.typing import Adj

from ..arguments import check_integer, check_optional_integer, check_probability
from ..patches.checks import check_edges, require
from ..patches.format import (
    FIELDS,
    RELOAD,
    Patches,
    check_format,
    has_field_per_node,
    header_of,
    unpack,
)
from .conv import PatchyConv
from .edge_branch import EdgeBranch
from .encoder import as_edge_features

_FIELD_FILTERS, _SEQUENCE_FILTERS, _SEQUENCE_SIZE = 16, 8, 10


class PSCN(torch.nn.Module):
    r"""The network of `"Learning Convolutional Neural Networks for Graphs"
    <https://arxiv.org/abs/1605.05273>`_: 16 filters over each field, 8 filters of size 10 along the
    sequence of fields, and a dense layer of 128 units.

    Args:
        in_channels (int): Size of each input sample, or :obj:`-1` to take it from the first input.
        out_channels (int): Size of each output sample.
        width (int): The :obj:`width` of the transform. Below 10, it is also the size of the
            filters along the sequence.
        k (int, optional): The field size of the transform. (default: :obj:`10`)
        edge_dim (int, optional): Adds the paper's second branch, on the edge tensor, which joins
            the first before the dense layer. See :class:`PatchyConv`. (default: :obj:`None`)
        dropout (float, optional): Dropout after the dense layer. (default: :obj:`0.5`)
        hidden_channels (int, optional): The size of the dense layer. (default: :obj:`128`)

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric_patchy import PSCN, PatchySAN
        >>> data = KarateClub(transform=PatchySAN(width=20))[0]
        >>> PSCN(34, 2, width=20)(data.x, data.edge_index, data.patches).shape
        torch.Size([1, 2])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        width: int,
        k: int = 10,
        edge_dim: int | None = None,
        *,
        dropout: float = 0.5,
        hidden_channels: int = 128,
    ) -> None:
        super().__init__()
        self.width = check_integer("width", width, 1)
        self.conv = PatchyConv(in_channels, _FIELD_FILTERS, k, ties="ordered")
        edge_dim = check_optional_integer("edge_dim", edge_dim, 0)
        self.edge_conv = (
            None if edge_dim is None else EdgeBranch(k, edge_dim, _FIELD_FILTERS, bias=True)
        )
        branches, size = 1 if edge_dim is None else 2, min(_SEQUENCE_SIZE, width)
        dense = check_integer("hidden_channels", hidden_channels, 1)
        self.head = Sequential(
            ReLU(),
            Conv1d(branches * _FIELD_FILTERS, branches * _SEQUENCE_FILTERS, size, groups=branches),
            ReLU(),
            Flatten(),
            Linear(branches * _SEQUENCE_FILTERS * (width - size + 1), dense),
            ReLU(),
            Dropout(check_probability("dropout", dropout)),
            Linear(dense, check_integer("out_channels", out_channels, 1)),
        )

    def reset_parameters(self) -> None:
        r"""Resets all learnable parameters of the module."""
        for child in self.children():
            reset(child)

    def forward(
        self,
        x: Tensor,
        edge_index: Adj | None,
        patches: Patches,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
    ) -> Tensor:
        r"""Returns a row per graph. The fields know their graphs, so :obj:`batch` is not read."""
        num_graphs = header_of(check_format(patches)).size(0)
        wrong_width = f"This PSCN needs the fields of PatchySAN(width={self.width}). {RELOAD}"
        if has_field_per_node(patches) or unpack(patches).slots.size(0) != num_graphs * self.width:
            raise ValueError(wrong_width)
        require((header_of(patches)[:, FIELDS] == self.width).all(), wrong_width)
        out = self.conv(x, edge_index, patches)
        if self.edge_conv is not None:
            values = as_edge_features(edge_attr, self.edge_conv.edge_dim)
            of_edges = self.edge_conv(check_edges(edge_index, patches), patches, values)
            out = torch.cat([out, of_edges], dim=1)
        return self.head(out.view(num_graphs, self.width, -1).transpose(1, 2))
