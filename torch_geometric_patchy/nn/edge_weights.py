"""Edge weights and degrees as `GCNConv` reads them, for the members of role fields."""

import torch
from torch import Tensor

from ..fields.roles.search import NODE, ROOT
from ..patches.checks import check_edge_rows


def as_weights(edge_weight: Tensor, num_edges: int) -> Tensor:
    if edge_weight.dim() == 0 or edge_weight.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"'edge_weight' must have one number for each edge, got shape {list(edge_weight.shape)}"
        )
    check_edge_rows("edge_weight", edge_weight, num_edges)
    return edge_weight.flatten()


def degree_scale(
    edge_index: Tensor, weight: Tensor | None, size: int, dtype: torch.dtype
) -> Tensor:
    """For each node: the degree to the power -1/2, or 0 where the degree is.

    The degree includes one self-loop, which has the mean weight of the node's own loops, or else 1.
    """
    source, target = edge_index.long()
    zeros, is_link = source.new_zeros(size, dtype=dtype), (source != target).to(dtype)
    if weight is None:
        return (zeros.scatter_add_(0, target, is_link) + 1).rsqrt()
    links, loops, num_loops = (
        zeros.scatter_add(0, target, part)
        for part in (weight * is_link, weight * (1 - is_link), 1 - is_link)
    )
    degree = links + (loops / num_loops.clamp(min=1)).where(num_loops > 0, 1)
    return degree.where(degree != 0, torch.inf).rsqrt()


def member_weights(members: Tensor, edge_index: Tensor, weight: Tensor, num_nodes: int) -> Tensor:
    """For each member: the mean weight of its edges to the root, or 1 if it has none."""
    source, target = edge_index.long()
    pairs, order = (target * num_nodes + source).sort()
    pairs = torch.cat([pairs, pairs.new_full((1,), torch.iinfo(torch.long).max)])
    first, zeros = torch.searchsorted(pairs, pairs[:-1]), weight.new_zeros(pairs.size(0))
    total = zeros.scatter_add(0, first, weight.index_select(0, order))
    mean = total / zeros.scatter_add(0, first, torch.ones_like(weight)).clamp(min=1)
    wanted = members[:, ROOT].long() * num_nodes + members[:, NODE]
    place = torch.searchsorted(pairs, wanted)
    return mean.index_select(0, place).where(pairs.index_select(0, place) == wanted, 1)
