"""`PatchyNet`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from torch import Tensor
from torch.nn import Module
from torch_geometric.typing import Adj

from ..patches.checks import check_nodes
from ..patches.format import (
    RELOAD,
    Patches,
    check_format,
    graph_of_node,
    has_field_per_node,
    header_of,
)
from .conv import PatchyConv
from .stack import Stack, encoded_edge_dim


class PatchyNet(Stack):
    r"""A stack of :class:`PatchyConv` layers with one field per node, for graph or node outputs.

    Args:
        in_channels (int): Size of each input sample after :obj:`node_encoder`, or :obj:`-1` to take
            it from the first input.
        hidden_channels (int): Size of each hidden sample.
        num_layers (int): The number of convolutions.
        out_channels (int): Size of each output sample.
        k (int, optional): The field size of the transform. (default: :obj:`10`)
        edge_dim (int, optional): The number of edge features after :obj:`edge_encoder`, as in
            :class:`PatchyConv`. (default: :obj:`None`)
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
        slot_dropout (float, optional): The :obj:`dropout` of :class:`PatchyConv`.
            (default: :obj:`0.0`)
        block (str, optional): As in :class:`RoleNet`. (default: :obj:`"plain"`)
        skip (bool, optional): As in :class:`RoleNet`. (default: :obj:`False`)
        head (str, optional): As in :class:`RoleNet`. (default: :obj:`"mlp"`)
        passes (int, optional): As in :class:`RoleNet`. (default: :obj:`1`)
        **kwargs: Other arguments of :class:`PatchyConv`, such as :obj:`neighbors` or :obj:`ties`.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric_patchy import PatchyNet, PatchySAN
        >>> data = KarateClub(transform=PatchySAN())[0]
        >>> model = PatchyNet(34, 16, num_layers=2, out_channels=4, pool=None)
        >>> model(data.x, data.edge_index, data.patches).shape
        torch.Size([34, 4])
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        num_layers: int,
        out_channels: int,
        k: int = 10,
        edge_dim: int | None = None,
        node_encoder: Module | None = None,
        edge_encoder: Module | None = None,
        *,
        pool: str | Sequence[str] | None = "sum",
        norm: str | None = "batch",
        residual: bool = True,
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        slot_dropout: float = 0.0,
        block: str = "plain",
        skip: bool = False,
        head: str = "mlp",
        passes: int = 1,
        **kwargs: Any,
    ) -> None:
        edge_dim = encoded_edge_dim(edge_dim, edge_encoder)
        new_conv = partial(
            PatchyConv, hidden_channels, k=k, edge_dim=edge_dim, dropout=slot_dropout, **kwargs
        )
        super().__init__(
            new_conv,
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
        patches: Patches,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
    ) -> Tensor:
        r"""Returns a row per graph or per node. The fields know their graphs, so :obj:`batch` may
        be left out.
        """
        if not has_field_per_node(check_format(patches)):
            raise ValueError(
                f"PatchyNet needs one field per node. Use PatchySAN(width=None). {RELOAD}"
            )
        check_nodes(x, patches)
        self.check_depth(patches)
        edge_attr = self.encode_edges(edge_attr)
        return self.run(
            x,
            lambda conv, hidden: conv(hidden, edge_index, patches, edge_attr),
            graph_of_node(patches) if batch is None else batch,
            header_of(patches).size(0),
        )
