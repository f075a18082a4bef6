"""The part of `PatchyConv` that reads the edges inside each field."""

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import Linear

from ..gather import link_attributes
from ..patches import Patches, link_entries
from .encoder import as_features
from .ops import is_eager_cpu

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
        self, edge_index: Tensor | None, patches: Patches, edge_attr: Tensor | None
    ) -> Tensor:
        entry = link_entries(patches)
        values = None
        if self.edge_dim and edge_attr is not None:
            values = link_attributes(edge_index, patches, as_features(edge_attr, "edge_attr"))
        if self.edge_dim and (values is None or values.size(1) != self.edge_dim):
            found = "None" if values is None else f"{values.size(1)} columns"
            raise ValueError(
                f"This layer has edge_dim={self.edge_dim}, but 'edge_attr' is {found}. For edges "
                f"without features, use edge_dim=0."
            )
        num_fields, pairs = patches["slots"].size(0), self.k * self.k
        weight = self.lin.weight
        present = weight.new_zeros(num_fields * pairs).index_fill_(0, entry, 1)
        out = functional.linear(present.view(num_fields, pairs), weight[:, :pairs], self.lin.bias)
        if values is None:
            return out
        if is_eager_cpu(values) and self._sparse_is_faster(len(entry), num_fields):
            return self._add_by_pair(out, entry, values, weight[:, pairs:])
        dense = values.new_zeros(num_fields * pairs, self.edge_dim).index_add_(0, entry, values)
        return out + dense.view(num_fields, pairs * self.edge_dim) @ weight[:, pairs:].t()

    def _sparse_is_faster(self, num_links: int, num_fields: int) -> bool:
        pairs, out_channels = self.k * self.k, self.lin.out_channels
        dense = num_fields * pairs * self.edge_dim * (out_channels + _DENSE_COST)
        per_link = self.edge_dim * (out_channels + _INPUT_COST) + out_channels * _OUTPUT_COST
        return num_links > 0 and num_links * per_link + pairs * _PAIR_COST < dense

    def _add_by_pair(self, out: Tensor, entry: Tensor, values: Tensor, weight: Tensor) -> Tensor:
        """One product for each pair of slots, over just the fields that have an edge there."""
        pairs = self.k * self.k
        pair, order = (entry % pairs).int().sort(stable=True)
        used, counts = pair.unique_consecutive(return_counts=True)
        matrices = weight.t().reshape(pairs, self.edge_dim, -1).index_select(0, used).unbind()
        groups = values.index_select(0, order).split(counts.tolist())
        products = torch.cat(
            [group @ matrix for group, matrix in zip(groups, matrices, strict=True)]
        )
        return out.index_add(0, entry[order] // pairs, products)
