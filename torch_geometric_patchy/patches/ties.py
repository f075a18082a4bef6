"""The tie groups of a batch, as layers that share weights among them read them."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..fields.normalization.tie_groups import FLAG_BITS, IS_SPLIT, MEMBER, PLACE, STARTS_GROUP
from .eager import is_eager_cpu
from .format import FIELDS, NODES, TIE_LINKS, TIE_ROW, TIES, Patches, num_nodes_of, offsets, unpack


class Ties(NamedTuple):
    """Each tensor but `sizes` has an entry for each member of each group.

    `place` is in a flat `[fields, k]`. Groups count from 1, and group 0 has the slots that are left
    out, whose `node` is arbitrary. `sizes` counts each group's members. Its last may be 0.
    """

    place: Tensor
    node: Tensor
    group: Tensor
    is_split: Tensor
    sizes: Tensor

    def shares(self, dtype: torch.dtype) -> Tensor:
        """Each member's part in the mean of its group."""
        by_group = self.sizes.clamp(min=1).to(dtype).reciprocal()
        return by_group.index_select(0, self.group) * (self.group > 0)


def has_ties(patches: Patches) -> bool:
    """False for format 1, which did not record them."""
    return unpack(patches).ties is not None


def read_ties(patches: Patches) -> Ties:
    rows, k = unpack(patches).ties, unpack(patches).slots.size(1)
    member = rows[:, MEMBER].long()
    started = (member & STARTS_GROUP).cumsum(0)
    group = started * (member >= 0)
    # Where values cannot be read, it is still known that each group has two members or more.
    count = int(started[-1]) if is_eager_cpu(rows) and len(rows) else rows.size(0) // 2
    return Ties(
        place=offsets(patches, FIELDS, TIES, rows.size(0)) * k + rows[:, PLACE],
        node=offsets(patches, NODES, TIES, rows.size(0)) + (member >> FLAG_BITS).clamp(min=0),
        group=group,
        is_split=member & IS_SPLIT != 0,
        sizes=group.new_zeros(count + 1).scatter_add_(0, group, torch.ones_like(group)),
    )


def shared_index(index: Tensor, ties: Ties, num_nodes: int) -> Tensor:
    """A `padded_index` in which the slots of group `g` point to the row `num_nodes + g`."""
    row = (ties.group + num_nodes) * (ties.group > 0)
    return index.flatten().scatter(0, ties.place, row.to(index.dtype)).view(index.shape)


def tie_link_members(patches: Patches) -> Tensor:
    """For each edge between a root and its split group: the entry of `Ties` at its other end."""
    links = unpack(patches).tie_links
    return offsets(patches, TIES, TIE_LINKS, links.size(0)) + links[:, TIE_ROW]


def field_counts(patches: Patches, index: Tensor, ties: Ties | None, dtype: torch.dtype) -> Tensor:
    """How many fields hold each node. Members of a group divide its slots among themselves.

    `index` is the `shared_index` of `ties`, or without them the `padded_index`.
    """
    if (loaded := unpack(patches).field_counts) is not None:
        return loaded[:, int(ties is not None)].to(dtype)
    num_nodes = num_nodes_of(patches)
    num_rows = num_nodes + (1 if ties is None else ties.sizes.size(0))
    ones = index.new_ones(1, dtype=dtype).expand(index.numel())
    counts = ones.new_zeros(num_rows).scatter_add_(0, index.flatten().long(), ones)
    if ties is None:
        return counts[1:]
    shares = counts.index_select(0, ties.group + num_nodes) * ties.shares(dtype)
    return counts[1 : num_nodes + 1].scatter_add(0, ties.node, shares)
