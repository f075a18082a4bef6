"""The part of `PatchyConv` that reads the edges inside each field."""

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import Linear

from ..patches.checks import check_edge_order, check_tie_link_order
from ..patches.eager import is_eager, is_eager_cpu
from ..patches.format import (
    LEAVES_ROOT,
    Patches,
    link_edges,
    link_entries,
    link_slots,
    tie_link_edges,
    unpack,
)
from ..patches.gather import select_rows, sum_rows, widened
from ..patches.ties import Ties, tie_link_members
from .ops import weight_of
from .tie_blocks import Blocks, LinkBlocks, block_means, blocks_of

# Measured costs in multiplications: of a dense entry, of moving a link's input and output channel,
# and of one small product.
_DENSE_COST, _INPUT_COST, _OUTPUT_COST, _PAIR_COST = 40, 100, 30, 500_000


class EdgeBranch(torch.nn.Module):
    """A weight for each pair of slots and each edge channel, plus a channel for "is an edge"."""

    def __init__(self, k: int, edge_dim: int, out_channels: int, bias: bool = False) -> None:
        super().__init__()
        self.k, self.edge_dim = k, edge_dim
        self.lin = Linear(k * k * (edge_dim + 1), out_channels, bias=bias)

    def reset_parameters(self) -> None:
        self.lin.reset_parameters()

    def forward(
        self,
        edge_index: Tensor | None,
        patches: Patches,
        edge_attr: Tensor | None,
        ties: Ties | None = None,
    ) -> Tensor:
        """`edge_attr` is what `as_edge_features` returned."""
        entry, num_fields = link_entries(patches), unpack(patches).slots.size(0)
        blocks = None if ties is None else blocks_of(ties, num_fields, self.k)
        weight, pairs = weight_of(self.lin), self.k * self.k
        present = weight.new_zeros(num_fields * pairs, 1).index_fill_(0, entry, 1)
        present = present if blocks is None else block_means(present, blocks)
        out = functional.linear(present.view(num_fields, pairs), weight[:, :pairs], self.lin.bias)
        if edge_attr is not None:
            check_edge_order(edge_index, patches, edge_attr.size(0))
            out = self._add_features(out, patches, edge_attr, entry, blocks)
        if ties is None or (is_eager(entry) and len(unpack(patches).tie_links) == 0):
            return out
        if edge_attr is not None:
            check_tie_link_order(edge_index, patches, ties)
        return out + self._of_split_groups(patches, edge_attr, ties)

    def _add_features(
        self, out: Tensor, patches: Patches, edge_attr: Tensor, entry: Tensor, blocks: Blocks | None
    ) -> Tensor:
        edge, num_fields, pairs = link_edges(patches), out.size(0), self.k * self.k
        if is_eager_cpu(edge_attr) and self._sparse_is_faster(len(entry), num_fields):
            if blocks is None:
                return self._add_by_pair(out, edge_attr, edge, entry)
            spread = LinkBlocks(*link_slots(patches), blocks)
            if self._sparse_is_faster(int(spread.counts.sum()), num_fields):
                link, entry, divisor = spread.cells()
                return self._add_by_pair(out, edge_attr, edge.index_select(0, link), entry, divisor)
        dense = sum_rows(select_rows(edge_attr, edge), entry, num_fields * pairs)
        dense = dense if blocks is None else block_means(dense, blocks)
        weight = self.lin.weight[:, pairs:]
        return out + dense.view(num_fields, pairs * self.edge_dim) @ weight.t()

    def _of_split_groups(self, patches: Patches, edge_attr: Tensor | None, ties: Ties) -> Tensor:
        """A split group's slots hold the mean of all its members' edges to and from the root."""
        (num_fields, k), weight = unpack(patches).slots.shape, self.lin.weight
        dtype = torch.promote_types(weight.dtype, torch.float32)
        member, leaves_root = tie_link_members(patches), unpack(patches).tie_links[:, LEAVES_ROOT]
        ends, ones = 2 * member + leaves_root, member.new_ones(member.size(0), 1, dtype=dtype)
        # Parallel edges are present once, and their features add up.
        values = 1 / sum_rows(ones, ends, 2 * ties.place.size(0)).index_select(0, ends)
        table = weight[:, : k * k].view(-1, k, k, 1)
        if edge_attr is not None:
            features = widened(edge_attr).index_select(0, tie_link_edges(patches))
            values = torch.cat([values, features], 1)
            table = torch.cat([table, weight[:, k * k :].view(-1, k, k, self.edge_dim)], 3)
        values = values * ties.shares(dtype).index_select(0, member).unsqueeze(1)
        side = 2 * (ties.place.index_select(0, member) // k) + leaves_root
        means = sum_rows(values, side, 2 * num_fields).view(num_fields, 2, 1, values.size(1))
        is_member = ties.is_split & (ties.group > 0)
        in_group = is_member.new_zeros(num_fields * k).scatter(0, ties.place, is_member)
        cells = (means * in_group.view(num_fields, 1, k, 1)).to(weight.dtype)
        table = torch.stack([table[:, :, 0], table[:, 0]], 1)
        return functional.linear(cells.flatten(1), table.flatten(1))

    def _sparse_is_faster(self, num_links: int, num_fields: int) -> bool:
        pairs, out_channels = self.k * self.k, self.lin.out_channels
        dense = num_fields * pairs * self.edge_dim * (out_channels + _DENSE_COST)
        per_link = self.edge_dim * (out_channels + _INPUT_COST) + out_channels * _OUTPUT_COST
        return num_links > 0 and num_links * per_link + pairs * _PAIR_COST < dense

    def _add_by_pair(
        self,
        out: Tensor,
        edge_attr: Tensor,
        edge: Tensor,
        entry: Tensor,
        divisor: Tensor | None = None,
    ) -> Tensor:
        """One product for each pair of slots, over just the fields that have an edge there."""
        if len(entry) == 0:
            return out
        pairs = self.k * self.k
        pair, order = (entry % pairs).int().sort(stable=True)
        used, counts = pair.unique_consecutive(return_counts=True)
        weight = self.lin.weight[:, pairs:]
        matrices = weight.t().reshape(pairs, self.edge_dim, -1).index_select(0, used).unbind()
        values = select_rows(edge_attr, edge.index_select(0, order))
        if divisor is not None:
            values = values.div_(divisor.index_select(0, order).unsqueeze(1).to(values.dtype))
        groups = values.split(counts.tolist())
        products = torch.cat(
            [group @ matrix for group, matrix in zip(groups, matrices, strict=True)]
        )
        return out.index_add(0, entry.index_select(0, order) // pairs, products)
