"""The edge tensor with the mean of each block that two tie groups span.

A split group in hop 1 keeps just its edges to and from the root, which are known for all members.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from .format import Patches, link_edges, link_slots
from .ties import Ties, tie_link_members


class TiedLinks(NamedTuple):
    """The first three have an entry for each link, and then one for each tie link.

    `cell` is the first cell of the link's block in a flat `[fields, k, k]`, and `share` its part in
    the block's mean. `presence` is that share divided among parallel edges. `leader` has for each
    slot the place of its group's first slot in a flat `[fields, k]`, and has that shape.
    """

    cell: Tensor
    share: Tensor
    presence: Tensor
    leader: Tensor

    def block_of_cell(self) -> Tensor:
        """For each cell of a flat `[fields, k, k]`: the first cell of its block."""
        k = self.leader.size(1)
        return ((self.leader * k).unsqueeze(2) + (self.leader % k).unsqueeze(1)).flatten()

    def block_shapes(self) -> tuple[Tensor, Tensor]:
        """For each link: the rows and the columns of its block."""
        leader, k = self.leader.flatten(), self.leader.size(1)
        slots = torch.bincount(leader, minlength=len(leader))
        source = self.cell // k
        return slots[source], slots[source - source % k + self.cell % k]


def tied_links(patches: Patches, ties: Ties, dtype: torch.dtype) -> TiedLinks:
    source, target = link_slots(patches)
    num_fields, k = patches["slots"].shape
    places = torch.arange(num_fields * k, device=source.device)
    first = ties.sizes.scatter_reduce(0, ties.group, ties.place, "amin", include_self=False)
    first = first.index_select(0, ties.group).where(ties.group > 0, ties.place)
    leader, shares = places.scatter(0, ties.place, first), ties.shares(dtype)
    row, column = leader * k, leader % k
    by_slot = shares.new_ones(num_fields * k).scatter(0, ties.place, shares * ~ties.is_split)
    cell = row.index_select(0, source) + column.index_select(0, target)
    share = by_slot.index_select(0, source) * by_slot.index_select(0, target)
    repeats = _repeats(source * k + patches["links"][:, 1], num_fields * k * k, dtype)

    member, leaves_root = tie_link_members(patches), patches["tie_links"][:, 1]
    group = first.index_select(0, member)
    tie_cell = (group * k).where(leaves_root == 0, (group - group % k) * k + group % k)
    tie_repeats = _repeats(2 * member + leaves_root, 2 * first.size(0), dtype)
    share = torch.cat([share, shares.index_select(0, member)])
    presence = share / torch.cat([repeats, tie_repeats])
    return TiedLinks(torch.cat([cell, tie_cell]), share, presence, leader.view(num_fields, k))


def tied_link_edges(patches: Patches) -> Tensor:
    """For each entry of `TiedLinks`: its column in `edge_index`."""
    return torch.cat([link_edges(patches), link_edges(patches, "tie_links")])


def _repeats(keys: Tensor, num_keys: int, dtype: torch.dtype) -> Tensor:
    ones = keys.new_ones(keys.size(0), dtype=dtype)
    return ones.new_zeros(num_keys).scatter_add_(0, keys, ones).index_select(0, keys)
