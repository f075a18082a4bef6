"""`PatchyConv`."""

import torch
from torch import Tensor
from torch.nn import Parameter
from torch_geometric.nn import Linear
from torch_geometric.typing import Adj

from ..arguments import check_flag, check_integer, check_optional_integer, check_probability
from ..fields.builder import MAX_K
from ..patches.checks import check_edges, check_k, check_nodes
from ..patches.depth import enter_layer, leave_layer
from ..patches.format import Patches, has_field_per_node, padded_index, patch_hops
from ..patches.gather import select_slots, widened
from ..patches.ties import Ties, shared_index
from .edge_branch import EdgeBranch
from .encoder import as_edge_features, sized_features
from .hub_terms import damp_common, neighbor_term, read_incoming
from .ops import neighbor_sum, slot_product, weight_of
from .shared_weights import hop_mix, shared_product, smooth_mix, softmax_within_hops
from .ties_option import SHARED, TiesOption


class PatchyConv(TiesOption):
    r"""The convolution of `"Learning Convolutional Neural Networks for Graphs"
    <https://arxiv.org/abs/1605.05273>`_, over the fields that :class:`PatchySAN` adds.

    .. math::
        \mathbf{x}^{\prime}_f = \sum_{i=0}^{k-1} \mathbf{W}_i \mathbf{x}_{f(i)}
        + \sum_{(f(i), f(j)) \in \mathcal{E}} \mathbf{U}_{ij}
        \left[ 1 \, \Vert \, \mathbf{e}_{f(i), f(j)} \right] + \mathbf{b},

    where :math:`f(i)` is the node in slot :math:`i` of field :math:`f`. Dummy slots add nothing,
    and the second sum needs :obj:`edge_dim`. Slots that hop and label leave tied all hold the mean
    of their group, so the output follows any renumbering of the nodes.

    Args:
        in_channels (int): Size of each input sample, or :obj:`-1` to take it from the first input.
        out_channels (int): Size of each output sample.
        k (int, optional): The field size of the transform. (default: :obj:`10`)
        edge_dim (int, optional): The number of edge features, or :obj:`0` to see only where edges
            are. Needs :obj:`PatchySAN(edges=True)`. (default: :obj:`None`)
        bias (bool, optional): Whether to learn an additive bias. (default: :obj:`True`)
        num_bases (int, optional): Make each :math:`\mathbf{W}_i` a learned mix of this many
            matrices. (default: :obj:`None`)
        num_hops (int, optional): Give the slots at one distance from the root one matrix, for the
            distances :obj:`0` to :obj:`num_hops`; the last also serves all farther ones. Each
            distance's sum is divided by the root of its size. (default: :obj:`None`)
        attention (bool, optional): Whether to weight the slots within each hop by a softmax of
            scores learned from their features. (default: :obj:`False`)
        neighbors (bool, optional): Whether to add a term for all of the root's incoming edges, and
            so for the neighbors that a hub loses at the cut. It is their sum over the root of their
            number. Its cost grows with the number of edges. (default: :obj:`False`)
        normalize (bool, optional): Whether to damp the field where the graph is dense. Its terms
            are divided by the root's in-degree plus 1, and a node that is in more than :obj:`k`
            fields is scaled to weigh as much as one in :obj:`k`. The :obj:`neighbors` term becomes
            that of :class:`~torch_geometric.nn.conv.GCNConv`. (default: :obj:`False`)
        root_weight (bool, optional): Whether to give the root a second matrix, which neither
            :obj:`normalize` nor :obj:`dropout` touches. (default: :obj:`False`)
        dropout (float, optional): The chance that a slot is left out in training.
            (default: :obj:`0.0`)
        ties (str, optional): :obj:`"shared"` averages tied slots, and :obj:`"ordered"` keeps the
            order that the transform gave them, as the paper does. If it is left out, loading a
            checkpoint sets it to that of the checkpoint. (default: :obj:`"shared"`)

    Shapes:
        - **input:** node features :math:`(|\mathcal{V}|, F_{in})`, edge indices
          :math:`(2, |\mathcal{E}|)`, :obj:`data.patches`, and edge features
          :math:`(|\mathcal{E}|, D)` *(optional)*
        - **output:** :math:`(|\mathcal{V}|, F_{out})`, or :obj:`width` rows for each graph if the
          transform has a :obj:`width`

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> from torch_geometric_patchy import PatchyConv, PatchySAN
        >>> data = KarateClub(transform=PatchySAN(k=10))[0]
        >>> conv = PatchyConv(34, 16, k=10)
        >>> conv(data.x, data.edge_index, data.patches).shape
        torch.Size([34, 16])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        k: int = 10,
        edge_dim: int | None = None,
        bias: bool = True,
        *,
        num_bases: int | None = None,
        num_hops: int | None = None,
        attention: bool = False,
        neighbors: bool = False,
        normalize: bool = False,
        root_weight: bool = False,
        dropout: float = 0.0,
        ties: str = SHARED,
    ) -> None:
        super().__init__(ties)
        self.in_channels = (
            -1 if in_channels == -1 else check_integer("in_channels", in_channels, 1, also="-1")
        )
        self.out_channels = check_integer("out_channels", out_channels, 1)
        self.k = check_integer("k", k, 1, MAX_K)
        self.edge_dim = check_optional_integer("edge_dim", edge_dim, 0)
        self.num_bases = check_optional_integer("num_bases", num_bases, 1)
        self.num_hops = check_optional_integer("num_hops", num_hops, 1)
        self.attention = check_flag("attention", attention)
        self.neighbors = check_flag("neighbors", neighbors)
        self.normalize = check_flag("normalize", normalize)
        self.root_weight = check_flag("root_weight", root_weight)
        self.dropout = check_probability("dropout", dropout)
        if num_bases and num_hops:
            raise ValueError(
                "'num_bases' and 'num_hops' are two ways to share weights. Choose one."
            )

        self._num_matrices = num_bases or (num_hops + 1 if num_hops else k)
        self.lin = Linear(max(self._num_matrices * in_channels, -1), out_channels, bias=bias)
        self.mix = Parameter(torch.empty(k, num_bases)) if num_bases else None
        self.lin_score = (
            Linear(in_channels, 1, bias=False, weight_initializer="glorot") if attention else None
        )
        self.lin_neighbors = None
        if neighbors:
            initializer = "glorot" if normalize else None  # As in GCNConv.
            self.lin_neighbors = Linear(in_channels, out_channels, False, initializer)
        self.lin_root = Linear(in_channels, out_channels, bias=False) if root_weight else None
        self.edge_branch = None if edge_dim is None else EdgeBranch(k, edge_dim, out_channels)
        self._reset_mix()

    def reset_parameters(self) -> None:
        r"""Resets all learnable parameters of the module."""
        for child in self.children():
            child.reset_parameters()  # type: ignore[operator]
        self._reset_mix()

    def _reset_mix(self) -> None:
        if self.mix is not None:
            with torch.no_grad():
                self.mix.copy_(smooth_mix(*self.mix.shape))

    def slot_weights(self) -> Tensor:
        """The filters, with shape `[out_channels, k, in_channels]`; by hop if `num_hops` is set."""
        weights = weight_of(self.lin).view(self.out_channels, self._num_matrices, -1)
        return weights if self.mix is None else self.mix @ weights

    def forward(
        self, x: Tensor, edge_index: Adj | None, patches: Patches, edge_attr: Tensor | None = None
    ) -> Tensor:
        r"""Runs the layer. :obj:`edge_index` lets it refuse the fields of another graph; pass
        :obj:`None` to skip that check. :obj:`edge_attr` needs an :obj:`edge_dim`.
        """
        check_nodes(x, check_k(self.k, patches))
        x, depth = enter_layer(x, patches)
        x, self.in_channels = sized_features(x, self.lin, self.in_channels, self._num_matrices)
        edge_index = check_edges(edge_index, patches)
        edge_attr = as_edge_features(edge_attr, self.edge_dim)
        index, ties = padded_index(patches), self._ties_of(patches)
        if ties is not None:
            index = shared_index(index, ties, x.size(0))

        out = self._slot_term(x, index, patches, ties)  # The first sum of the formula,
        if self.edge_branch is not None:
            out = out + self.edge_branch(edge_index, patches, edge_attr, ties)  # the second,
        out = self._with_root_terms(out, x, edge_index, index, patches)
        if self.lin.bias is not None:
            out = out + self.lin.bias.to(out.dtype)  # and the bias.
        return leave_layer(out, depth, patches)

    def _slot_term(self, x: Tensor, index: Tensor, patches: Patches, ties: Ties | None) -> Tensor:
        x = damp_common(x, patches, index, ties) if self.normalize else x
        x = x if ties is None else _with_means(x, ties)
        weight, mix, scale = weight_of(self.lin), None if self.mix is None else self.mix.t(), None
        if self.num_hops or self.attention:
            hops = patch_hops(patches).masked_fill(index == 0, -1)
            mix = hop_mix(hops, self.num_hops, x.dtype) if self.num_hops else mix
        if self.training and self.dropout:
            index = index * (torch.rand(index.shape, device=index.device) >= self.dropout)
            weight = weight / (1 - self.dropout)
        if self.lin_score is not None:
            scale = softmax_within_hops(select_slots(self.lin_score(x), index).squeeze(2), hops)
        if mix is None and scale is None:
            return slot_product(x, index, weight)
        return shared_product(x, index, weight, mix, scale)

    def _with_root_terms(
        self, out: Tensor, x: Tensor, edge_index: Tensor | None, index: Tensor, patches: Patches
    ) -> Tensor:
        """What `normalize`, `neighbors` and `root_weight` add to the paper's layer."""

        def by_field(rows: Tensor) -> Tensor:
            return rows if has_field_per_node(patches) else select_slots(rows, index[:, 0])

        if self.normalize or self.neighbors:
            incoming = read_incoming(edge_index, x, "normalize" if self.normalize else "neighbors")
            if self.normalize:
                out = out * by_field((incoming.degree + 1).reciprocal()).to(out.dtype)
            if self.lin_neighbors is not None:
                out = out + by_field(neighbor_term(self.lin_neighbors(x), incoming, self.normalize))
        return out if self.lin_root is None else out + self.lin_root(by_field(x))

    def __repr__(self) -> str:
        defaults = {
            "edge_dim": None,
            "num_bases": None,
            "num_hops": None,
            "attention": False,
            "neighbors": False,
            "normalize": False,
            "root_weight": False,
            "dropout": 0,
            "ties": "shared",
        }
        options = "".join(
            f", {name}={getattr(self, name)!r}"
            for name, default in defaults.items()
            if getattr(self, name) != default
        )
        return (
            f"{type(self).__name__}({self.in_channels}, {self.out_channels}, k={self.k}{options})"
        )


def _with_means(x: Tensor, ties: Ties) -> Tensor:
    """The rows that a `shared_index` points to: those of `x`, then the mean of each group."""
    wide = widened(x)
    means = neighbor_sum(wide, ties.node, ties.group, ties.shares(wide.dtype), ties.sizes.size(0))
    return torch.cat([x, means[1:].to(x.dtype)])
