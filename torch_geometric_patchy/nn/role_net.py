"""`RoleNet`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.typing import Adj

from ..patches.checks import check_nodes
from ..patches.depth import check_depth
from ..patches.format import Patches, check_format, graph_of_node, header_of
from .role_conv import RoleConv
from .stack import Stack, encoded_edge_dim


class RoleNet(Stack):
    r"""A stack of :class:`RoleConv` layers, for graph or node outputs.

    A block is the layer, a norm, GELU, a linear map and a second norm.

    Args:
        in_channels (int): Size of each input sample after :obj:`node_encoder`, or :obj:`-1` to take
            it from the first input.
        hidden_channels (int): Size of each hidden sample.
        num_layers (int): The number of convolutions.
        out_channels (int): Size of each output sample.
        k (int, optional): The field size. (default: :obj:`24`)
        edge_dim (int, optional): The number of edge features after :obj:`edge_encoder`.
            (default: :obj:`None`)
        node_encoder (torch.nn.Module, optional): Turns :obj:`x` into floats, such as a
            :class:`CategoricalEncoder` or an :class:`torch.nn.Embedding`. (default: :obj:`None`)
        edge_encoder (torch.nn.Module, optional): The same for :obj:`edge_attr`.
            (default: :obj:`None`)
        pool (str or list of str, optional): :obj:`"sum"`, :obj:`"mean"`, :obj:`"max"` or several,
            for one output per graph; :obj:`None` for one per node. (default: :obj:`"sum"`)
        norm (str, optional): :obj:`"batch"`, :obj:`"layer"` or :obj:`None`.
            (default: :obj:`"batch"`)
        residual (bool, optional): Whether each block adds to its input. (default: :obj:`True`)
        dropout (float, optional): Dropout on each block's output. (default: :obj:`0.0`)
        input_dropout (float, optional): Dropout on the input features. (default: :obj:`0.0`)
        feed_forward (bool, optional): If :obj:`False`, blocks and head are those of
            :class:`PatchyNet`. (default: :obj:`True`)

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric_patchy import RoleNet
        >>> data = KarateClub()[0]
        >>> RoleNet(34, 16, num_layers=2, out_channels=4, pool=None)(data.x, data.edge_index).shape
        torch.Size([34, 4])
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        k: int = 24,
        edge_dim: int | None = None,
        node_encoder: Module | None = None,
        edge_encoder: Module | None = None,
        *,
        pool: str | Sequence[str] | None = "sum",
        norm: str | None = "batch",
        residual: bool = True,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        feed_forward: bool = True,
    ) -> None:
        edge_dim = encoded_edge_dim(edge_dim, edge_encoder)
        super().__init__(
            partial(RoleConv, hidden_channels, k=k, edge_dim=edge_dim),
            in_channels,
            hidden_channels,
            num_layers,
            out_channels,
            node_encoder,
            edge_encoder,
            pool,
            norm,
            residual,
            dropout,
            input_dropout,
            feed_forward=feed_forward,
        )

    def forward(
        self,
        x: Tensor,
        edge_index: Adj | None,
        patches: Patches | None = None,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
        edge_weight: Tensor | None = None,
        num_graphs: int | None = None,
    ) -> Tensor:
        r"""Returns a row per graph or per node. Fields know their graphs. Without them
        :obj:`batch` says so, and :obj:`num_graphs` saves reading its largest entry.
        """
        check_nodes(x, None if patches is None else check_format(patches))
        check_depth(len(self.convs) + (not self.pools), patches)
        if patches is not None:
            batch = graph_of_node(patches) if batch is None else batch
            num_graphs = header_of(patches).size(0) if num_graphs is None else num_graphs
        elif batch is None:
            batch, num_graphs = torch.zeros(x.size(0), dtype=torch.long, device=x.device), 1
        first: Any = self.convs[0] if self.convs else self.head
        graph = first.read_graph(x, edge_index, patches, self.encode_edges(edge_attr), edge_weight)
        return self.run(
            x,
            lambda conv, hidden: conv(hidden, edge_index, graph),
            batch,
            num_graphs,
        )
