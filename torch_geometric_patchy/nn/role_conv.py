"""`RoleConv`."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter, functional
from torch_geometric.nn import Linear
from torch_geometric.typing import Adj

from ..arguments import check_flag, check_integer, check_optional_integer
from ..fields.builder import MAX_K
from ..patches.checks import check_k, check_nodes
from ..patches.depth import enter_layer, leave_layer
from ..patches.format import Patches
from ..patches.gather import widened
from .encoder import sized_features
from .role_graph import NUM_TESTS, RoleGraph, RoleInputs, read_role_graph, role_inputs
from .role_sum import role_sum

_INITIAL_SPREAD = 0.3


class RoleConv(torch.nn.Module):
    r"""A convolution whose weights belong to structural roles, in place of
    :class:`~torch_geometric.nn.conv.GCNConv`.

    .. math::
        \mathbf{x}^{\prime}_i = \sum_{j \in \mathcal{F}(i)}
        \frac{w_{j,i}}{\sqrt{\hat{d}_i \hat{d}_j}}
        \left( \mathbf{k}(r_{i,j}) + \mathbf{U} \mathbf{e}_{j,i} \right)
        \odot \mathbf{W} \mathbf{x}_j + \mathbf{b}

    The field :math:`\mathcal{F}(i)` is the root :math:`i`, all its neighbors, and as many further
    whole hops as fit in :obj:`k` nodes, up to the hop :math:`\sqrt{k}`.
    The role :math:`r_{i,j}` says where :math:`j` stands in it:
    its hop, its parents and peers, and the rings through :math:`i` that it lies on. A small network
    :math:`\mathbf{k}` turns a role into a weight for each channel. The degrees :math:`\hat{d}` are
    those of :class:`~torch_geometric.nn.conv.GCNConv`. Where no edge joins :math:`j` to :math:`i`,
    :math:`w_{j,i}` is 1 and :math:`\mathbf{e}_{j,i}` is 0.

    Args:
        in_channels (int): Size of each input sample, or :obj:`-1` to take it from the first input.
        out_channels (int): Size of each output sample.
        k (int, optional): The field size. Stored fields must have the same. (default: :obj:`24`)
        edge_dim (int, optional): The number of edge features. (default: :obj:`None`)
        bias (bool, optional): Whether to learn an additive bias. (default: :obj:`True`)
        role_channels (int, optional): The hidden size of :math:`\mathbf{k}`. (default: :obj:`32`)

    Shapes:
        - **input:** node features :math:`(|\mathcal{V}|, F_{in})`, edge indices
          :math:`(2, |\mathcal{E}|)`, :obj:`data.patches` *(optional)*, edge features
          :math:`(|\mathcal{E}|, D)` *(optional)*, edge weights :math:`(|\mathcal{E}|)` *(optional)*
        - **output:** node features :math:`(|\mathcal{V}|, F_{out})`

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric_patchy import RoleConv
        >>> data = KarateClub()[0]
        >>> RoleConv(34, 16)(data.x, data.edge_index).shape
        torch.Size([34, 16])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        k: int = 24,
        edge_dim: int | None = None,
        bias: bool = True,
        *,
        role_channels: int = 32,
    ) -> None:
        super().__init__()
        self.in_channels = (
            -1 if in_channels == -1 else check_integer("in_channels", in_channels, 1, also="-1")
        )
        self.out_channels = check_integer("out_channels", out_channels, 1)
        self.k = check_integer("k", k, 1, MAX_K)
        self.edge_dim = check_optional_integer("edge_dim", edge_dim, 0)

        self.lin = Linear(in_channels, out_channels, bias=False, weight_initializer="glorot")
        self.lin_role = torch.nn.Linear(NUM_TESTS, check_integer("role_channels", role_channels, 1))
        self.lin_weight = torch.nn.Linear(role_channels, out_channels)
        self.lin_edge = Linear(edge_dim, out_channels, bias=False) if edge_dim else None
        self.bias = Parameter(torch.empty(out_channels)) if check_flag("bias", bias) else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        r"""Resets all learnable parameters of the module."""
        for child in self.children():
            child.reset_parameters()  # type: ignore[operator]
        with torch.no_grad():
            self.lin_weight.weight.mul_(_INITIAL_SPREAD)
            self.lin_weight.bias.zero_()
            if self.bias is not None:
                self.bias.zero_()

    def role_weights(self, codes: Tensor) -> Tensor:
        """A row of `out_channels` weights for each role code.

        Where the network gives 0, they are those of GCN: 1 for the root and its neighbors, else 0.
        """
        return self._weights(role_inputs(codes, self.lin_role.weight.dtype))

    def _weights(self, roles: RoleInputs) -> Tensor:
        learned = widened(self.lin_weight(functional.silu(self.lin_role(roles.answers))))
        # This is `bound * tanh(learned + start)`. On the CPU, a sigmoid is several times faster.
        share = torch.add(roles.doubled_start, learned, alpha=2).sigmoid()
        return torch.addcmul(roles.lowest, share, roles.lowest, value=-2)

    def forward(
        self,
        x: Tensor,
        edge_index: Adj | None,
        patches: Patches | RoleGraph | None = None,
        edge_attr: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        r"""Runs the layer. Without :obj:`patches` it finds the roles itself, once for all the
        layers that get the same edges. As in :class:`~torch_geometric.nn.conv.GCNConv`, the weights
        may also be the third argument, or the values of a sparse :obj:`edge_index`.
        """
        graph = patches
        if not isinstance(graph, RoleGraph):
            if isinstance(patches, Tensor) and patches.dim() == 1 and edge_weight is None:
                patches, edge_weight = None, patches
            graph = self.read_graph(x, edge_index, patches, edge_attr, edge_weight)
        x, depth = enter_layer(x, graph.patches)
        x, self.in_channels = sized_features(x, self.lin, self.in_channels)
        projected = self.lin(x)
        hidden, table = widened(projected), self._weights(graph.roles)
        out = role_sum(hidden, table, graph.members, graph.scale, graph.member_weight, self.bias)
        if self.lin_edge is not None:
            table = self.lin_edge(graph.edge_attr)
            out = role_sum(hidden, table, graph.edges, graph.scale, graph.edge_weight, out)
        return leave_layer(out.to(projected.dtype), depth, graph.patches)

    def read_graph(
        self,
        x: Tensor,
        edges: Adj | None,
        patches: Any,
        edge_attr: Tensor | None,
        weight: Tensor | None,
    ) -> RoleGraph:
        """What `forward` makes of its arguments. Like layers may all take it as their `patches`."""
        check_nodes(x, None if patches is None else check_k(self.k, patches))
        dtype = self.lin_role.weight.dtype
        return read_role_graph(
            x.size(0), edges, patches, edge_attr, weight, self.k, self.edge_dim, dtype
        )

    def __repr__(self) -> str:
        edges = "" if self.edge_dim is None else f", edge_dim={self.edge_dim}"
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}, k={self.k}{edges})"
