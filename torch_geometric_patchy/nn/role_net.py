"""`RoleNet`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.typing import Adj

from ..patches.format import Patches, graph_of_node, header_of
from .role_conv import RoleConv
from .stack import Stack, encoded_edge_dim


class RoleNet(Stack):
    r"""A stack of :class:`RoleConv` layers, for graph or node outputs.

    It is a linear map, then one block for each layer, then a pool and a head.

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
        block (str, optional): :obj:`"post_norm"` is the layer, a norm, GELU, a linear map and a
            second norm. :obj:`"pre_norm"` is a norm, the layer, GELU and a linear map, and suits
            deep networks. :obj:`"plain"` is the layer, a norm and ReLU. Without a pool, the last
            layer is the output, but :obj:`"pre_norm"` ends in a norm and a linear map.
            (default: :obj:`"post_norm"`)
        skip (bool, optional): Whether to add a linear map of each layer's input to its output, so
            that a node weighs its own features apart from its neighbors'. (default: :obj:`False`)
        head (str, optional): What follows the pool. :obj:`"linear"` is a norm and a linear map, and
            :obj:`"mlp"` adds a hidden layer. :obj:`"wide"` adds two of 512 units, with dropout.
            :obj:`"additive"` norms each node, and is linear from there on, so that no graph's
            output depends on its batch. (default: :obj:`"linear"`)
        passes (int, optional): How often to run all the blocks, with the same weights. It lets a
            network reach farther without more to overfit. (default: :obj:`1`)
        role_channels (int, optional): As in :class:`RoleConv`. (default: :obj:`32`)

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
        block: str = "post_norm",
        skip: bool = False,
        head: str = "linear",
        passes: int = 1,
        role_channels: int = 32,
    ) -> None:
        edge_dim = encoded_edge_dim(edge_dim, edge_encoder)
        super().__init__(
            partial(RoleConv, hidden_channels, k=k, edge_dim=edge_dim, role_channels=role_channels),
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
            block=block,
            skip=skip,
            head=head,
            passes=passes,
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
        first: Any = self.convs[0] if self.convs else self.head
        graph = first.read_graph(x, edge_index, patches, self.encode_edges(edge_attr), edge_weight)
        self.check_depth(patches)
        if patches is not None:
            batch = graph_of_node(patches) if batch is None else batch
            num_graphs = header_of(patches).size(0) if num_graphs is None else num_graphs
        elif batch is None:
            batch, num_graphs = torch.zeros(x.size(0), dtype=torch.long, device=x.device), 1
        return self.run(
            x,
            lambda conv, hidden: conv(hidden, edge_index, graph),
            batch,
            num_graphs,
        )
