"""The part of `PatchyConv` that reads the edges inside each field."""

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import Linear

from ..patches.checks import check_edge_order, check_tie_link_order
from ..patches.eager import is_eager_cpu
from ..patches.format import Patches, link_entries
from ..patches.gather import link_attributes, widened
from ..patches.tied_links import tied_link_edges, tied_links
from ..patches.ties import Ties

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
        if ties is not None:
            return self._with_ties(edge_index, patches, edge_attr, ties)
        entry, num_fields = link_entries(patches), patches["slots"].size(0)
        present = self.lin.weight.new_zeros(num_fields * self.k**2).index_fill_(0, entry, 1)
        out = self._of_presence(present, num_fields)
        if edge_attr is None:
            return out
        values = link_attributes(edge_index, patches, edge_attr)
        if is_eager_cpu(values) and self._sparse_is_faster(len(entry), num_fields):
            return self._add_by_pair(out, entry, values)
        return self._add_dense(out, _summed(values, entry, present.size(0)))

    def _with_ties(
        self, edge_index: Tensor | None, patches: Patches, edge_attr: Tensor | None, ties: Ties
    ) -> Tensor:
        dtype, num_fields = self.lin.weight.dtype, patches["slots"].size(0)
        links = tied_links(patches, ties, torch.promote_types(dtype, torch.float32))
        block = links.block_of_cell()

        def block_means(parts: Tensor) -> Tensor:
            return _summed(parts, links.cell, block.size(0)).index_select(0, block)

        out = self._of_presence(block_means(links.presence).to(dtype), num_fields)
        if edge_attr is None:
            return out
        check_edge_order(edge_index, patches, edge_attr.size(0))
        check_tie_link_order(edge_index, patches, ties)
        parts = widened(edge_attr).index_select(0, tied_link_edges(patches))
        parts = parts * links.share.unsqueeze(1)
        if is_eager_cpu(parts):
            rows, columns = links.block_shapes()
            cells = rows * columns * (links.share > 0)
            if self._sparse_is_faster(int(cells.sum()), num_fields):
                link = torch.repeat_interleave(cells)
                step, width = (
                    torch.arange(len(link)) - (cells.cumsum(0) - cells)[link],
                    columns[link],
                )
                entry = links.cell[link] + step // width * self.k + step % width
                return self._add_by_pair(
                    out, entry, parts.index_select(0, link).to(edge_attr.dtype)
                )
        return self._add_dense(out, block_means(parts).to(edge_attr.dtype))

    def _of_presence(self, present: Tensor, num_fields: int) -> Tensor:
        pairs = self.k * self.k
        weight = self.lin.weight[:, :pairs]
        return functional.linear(present.view(num_fields, pairs), weight, self.lin.bias)

    def _add_dense(self, out: Tensor, cells: Tensor) -> Tensor:
        weight = self.lin.weight[:, self.k * self.k :]
        return out + cells.view(out.size(0), weight.size(1)) @ weight.t()

    def _sparse_is_faster(self, num_links: int, num_fields: int) -> bool:
        pairs, out_channels = self.k * self.k, self.lin.out_channels
        dense = num_fields * pairs * self.edge_dim * (out_channels + _DENSE_COST)
        per_link = self.edge_dim * (out_channels + _INPUT_COST) + out_channels * _OUTPUT_COST
        return num_links > 0 and num_links * per_link + pairs * _PAIR_COST < dense

    def _add_by_pair(self, out: Tensor, entry: Tensor, values: Tensor) -> Tensor:
        """One product for each pair of slots, over just the fields that have an edge there."""
        pairs = self.k * self.k
        pair, order = (entry % pairs).int().sort(stable=True)
        used, counts = pair.unique_consecutive(return_counts=True)
        weight = self.lin.weight[:, pairs:]
        matrices = weight.t().reshape(pairs, self.edge_dim, -1).index_select(0, used).unbind()
        groups = values.index_select(0, order).split(counts.tolist())
        products = torch.cat(
            [group @ matrix for group, matrix in zip(groups, matrices, strict=True)]
        )
        return out.index_add(0, entry[order] // pairs, products)


def _summed(values: Tensor, entry: Tensor, size: int) -> Tensor:
    return values.new_zeros(size, *values.shape[1:]).index_add_(0, entry, values)
