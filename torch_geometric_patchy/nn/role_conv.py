"""`RoleConv`."""

import math

import torch
from torch import Tensor
from torch.nn import Parameter, functional
from torch_geometric.nn import Linear
from torch_geometric.typing import Adj

from ..arguments import check_flag, check_integer, check_optional_integer
from ..fields.builder import MAX_K
from ..fields.role_codes import HOP, part_of, role_tests
from ..inputs import is_adjacency_matrix
from ..patches.checks import check_edge_rows, check_edges, check_k, check_nodes, plain_edges
from ..patches.depth import enter_layer, leave_layer
from ..patches.format import Patches
from ..patches.gather import widened
from ..patches.roles import Roles, found_roles, stored_roles
from .edge_weights import as_weights, degree_scale, member_weights
from .encoder import as_edge_features, as_features, check_in_channels
from .role_sum import role_sum

_TESTS = torch.tensor(role_tests(), dtype=torch.int32, device="cpu").t().contiguous()
_ROLE_CHANNELS = 32
# Unbounded weights by role would grow to undo the weight decay on `lin`, and overfit few labels.
_NEAR_BOUND, _FAR_BOUND = 1.2, 0.2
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
    whole hops as fit in :obj:`k` nodes. The role :math:`r_{i,j}` says where :math:`j` stands in it:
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
    ) -> None:
        super().__init__()
        self.in_channels = (
            -1 if in_channels == -1 else check_integer("in_channels", in_channels, 1, also="-1")
        )
        self.out_channels = check_integer("out_channels", out_channels, 1)
        self.k = check_integer("k", k, 1, MAX_K)
        self.edge_dim = check_optional_integer("edge_dim", edge_dim, 0)

        self.lin = Linear(in_channels, out_channels, bias=False, weight_initializer="glorot")
        self.lin_role = torch.nn.Linear(_TESTS.size(1), _ROLE_CHANNELS)
        self.lin_weight = torch.nn.Linear(_ROLE_CHANNELS, out_channels)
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
        masks, thresholds = _TESTS.to(codes.device, non_blocking=True)
        codes = codes.unsqueeze(1)
        answers = (codes & masks >= thresholds).to(self.lin_role.weight.dtype)
        learned = widened(self.lin_weight(functional.silu(self.lin_role(answers))))
        is_near = (part_of(codes, HOP) <= 1).to(learned.dtype)
        bound = is_near * (_NEAR_BOUND - _FAR_BOUND) + _FAR_BOUND
        # This is `bound * tanh(learned + start)`. On the CPU, a sigmoid is several times faster.
        doubled = torch.add(is_near * (2 * math.atanh(1 / _NEAR_BOUND)), learned, alpha=2)
        return torch.addcmul(-bound, doubled.sigmoid(), 2 * bound)

    def forward(
        self,
        x: Tensor,
        edge_index: Adj | None,
        patches: Patches | None = None,
        edge_attr: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        r"""Runs the layer. Without :obj:`patches` it finds the roles itself, once for all the
        layers that get the same edges. As in :class:`~torch_geometric.nn.conv.GCNConv`, the weights
        may also be the third argument, or the values of a sparse :obj:`edge_index`.
        """
        if isinstance(patches, Tensor) and patches.dim() == 1 and edge_weight is None:
            patches, edge_weight = None, patches
        check_nodes(x, None if patches is None else check_k(self.k, patches))
        x, depth = enter_layer(x, patches)
        x = self._features(x)
        if edge_index is not None and is_adjacency_matrix(edge_index):
            edge_index, edge_attr, edge_weight = _with_values(edge_index, edge_attr, edge_weight)
        edge_attr = as_edge_features(edge_attr, self.edge_dim)
        edge_index, roles = self._structure(edge_index, patches, x.size(0))
        if edge_index is None:
            edge_index = _edges_of(roles, edge_attr, edge_weight)
        if edge_attr is not None:
            check_edge_rows("edge_attr", edge_attr, edge_index.size(1))

        projected = self.lin(x)
        hidden, member_weight = widened(projected), None
        if edge_weight is not None:
            edge_weight = as_weights(edge_weight, edge_index.size(1)).to(hidden.dtype)
            member_weight = member_weights(roles.members, edge_index, edge_weight, x.size(0))
        scale = degree_scale(edge_index, edge_weight, hidden)
        table = self.role_weights(roles.codes)
        out = role_sum(hidden, table, roles.members, scale, member_weight, self.bias)
        if self.lin_edge is not None:
            table = self.lin_edge(edge_attr)
            out = out + role_sum(hidden, table, _as_members(edge_index), scale, edge_weight)
        return leave_layer(out.to(projected.dtype), depth, patches)

    def _features(self, x: Tensor) -> Tensor:
        x = as_features(x, "x")
        if self.in_channels < 0:
            self.lin(x[:0])  # PyG's lazy `Linear` takes its size from its first call.
            self.in_channels = self.lin.in_channels = self.lin.weight.size(1)
        check_in_channels(self.in_channels, x)
        return x

    def _structure(
        self, edges: Adj | None, patches: Patches | None, num_nodes: int
    ) -> tuple[Tensor | None, Roles]:
        if patches is not None:
            return check_edges(edges, patches), stored_roles(patches, self.k)
        if edges is None:
            raise ValueError("'edge_index' is None, so 'patches' with stored roles are needed")
        edge_index, _ = plain_edges(edges)
        return edge_index, found_roles(edge_index, num_nodes, self.k)

    def __repr__(self) -> str:
        edges = "" if self.edge_dim is None else f", edge_dim={self.edge_dim}"
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}, k={self.k}{edges})"


def _with_values(
    adj_t: Adj, edge_attr: Tensor | None, edge_weight: Tensor | None
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """A sparse matrix's values are weights if they are numbers, and features if they are rows."""
    edge_index, values = plain_edges(adj_t)
    if values is None:
        return edge_index, edge_attr, edge_weight
    if values.dim() == 1:
        return edge_index, edge_attr, values if edge_weight is None else values * edge_weight
    if edge_attr is not None:
        raise ValueError("Both the values of the sparse matrix and 'edge_attr' are edge features")
    return edge_index, values, edge_weight


def _as_members(edge_index: Tensor) -> Tensor:
    """Each edge as a member of its target's field, with a role of its own."""
    source, target = edge_index.int()
    ids = torch.arange(source.size(0), dtype=source.dtype, device=source.device)
    return torch.stack([target, source, ids], 1)


def _edges_of(roles: Roles, edge_attr: Tensor | None, edge_weight: Tensor | None) -> Tensor:
    """Edges with the right degrees: the members that are not neighbors become self-loops."""
    if edge_attr is not None or edge_weight is not None:
        raise ValueError("'edge_attr' and 'edge_weight' need 'edge_index', but it is None")
    root, node, role = roles.members.long().unbind(1)
    return torch.stack(
        [node.where(part_of(roles.codes, HOP).index_select(0, role) == 1, root), root]
    )
