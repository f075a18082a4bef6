"""The fields of some nodes of a graph, renumbered as a graph of their own."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..fields.builder import Fields
from ..fields.normalization.tie_groups import FLAG_BITS, LEFT_OUT, MEMBER
from ..fields.roles.search import NODE, ROLE, ROOT
from ..fields.runtime.arrays import Int64s, Ragged
from ..fields.slots import DUMMY, as_slot, starts_hop
from ..pyg.structure import Structure
from .format import (
    LEAVES_ROOT,
    Patches,
    for_loader,
    link_edges,
    link_slots,
    pack,
    padded_index,
    tie_link_edges,
    unpack,
)
from .roles import stored_roles
from .ties import field_counts, read_ties, shared_index, tie_link_members

_FLAGS = (1 << FLAG_BITS) - 1


class _Table(NamedTuple):
    """Node `v` owns the entries `ptr[v] : ptr[v + 1]` of each column."""

    ptr: Int64s
    columns: list[Int64s]

    @staticmethod
    def of(num_nodes: int, sorted_owners: Tensor, *columns: Tensor) -> "_Table":
        ptr = np.searchsorted(sorted_owners.numpy(), np.arange(num_nodes + 1))
        return _Table(ptr, [column.numpy() for column in columns])

    def starts(self, nodes: Int64s) -> Int64s:
        """What to add to the number of an entry of `nodes[i]` to find it in `take(nodes)`."""
        stops = self.ptr[nodes + 1]
        return np.cumsum(stops - self.ptr[nodes]) - stops

    def take(self, nodes: Int64s) -> list[Int64s]:
        """For the entries of `nodes`: their owner's place in `nodes`, and then the columns."""
        owner = np.repeat(np.arange(len(nodes)), self.ptr[nodes + 1] - self.ptr[nodes])
        entries = np.arange(len(owner)) - self.starts(nodes)[owner]
        return [owner, *(column[entries] for column in self.columns)]


class FieldParts:
    """Cuts parts out of `patches`, which are on the CPU and have a field per node.

    With `neighbors`, a part also serves the terms that read all of a node's incoming edges.
    """

    def __init__(self, patches: Patches, edge_index: Tensor, neighbors: bool) -> None:
        stored, index = unpack(patches), padded_index(patches)
        (size, self.k), self.neighbors = stored.slots.shape, neighbors or stored.roles is not None
        self.index, self.new_hop = (index - 1).numpy(), starts_hop(stored.slots).bool().numpy()
        self.links = self.ties = self.tie_links = self.roles = None
        counts = [field_counts(patches, index, None, torch.float64)] * 2

        source, target = edge_index.long()
        target, order = target.sort(stable=True)
        self.incoming = _Table.of(size, target, source[order], order)
        self.sorted_place, self.target_of = order.argsort().numpy(), edge_index[1].numpy()
        if stored.links is not None:
            first, second = link_slots(patches)
            columns = first % self.k, second % self.k, link_edges(patches)
            self.links = _Table.of(size, first // self.k, *columns)
        if stored.ties is not None:
            ties = read_ties(patches)
            counts[1] = field_counts(patches, shared_index(index, ties, size), ties, torch.float64)
            node, flags = ties.node.where(ties.group > 0, -1), stored.ties[:, MEMBER] & _FLAGS
            field = ties.place // self.k
            self.ties = _Table.of(size, field, node, flags, ties.place % self.k)
            if stored.tie_links is not None:
                member = tie_link_members(patches)
                columns = member, stored.tie_links[:, LEAVES_ROOT], tie_link_edges(patches)
                self.tie_links = _Table.of(size, field[member], *columns)
        if stored.roles is not None:
            members, codes = stored_roles(patches, self.k)
            self.roles = _Table.of(
                size, members[:, ROOT], members[:, NODE], codes[members[:, ROLE]]
            )
        self.counts = torch.stack(counts, 1)

    def reach(self, roots: Int64s) -> Int64s:
        """The nodes that a layer reads for `roots`, with repeats."""
        tables = filter(None, (self.ties, self.roles, self.incoming if self.neighbors else None))
        nodes = np.concatenate([self.index[roots].ravel(), *(t.take(roots)[1] for t in tables)])
        return nodes[nodes >= 0]

    def part(self, nodes: Int64s, num_roots: int, depth: int) -> tuple[Patches, Int64s]:
        """The patches of `nodes` for `depth` layers, and the ids of the edges that those name.

        `nodes` hold the `reach` of their first `num_roots`. The others only lend their features
        and degrees, so their own fields hold just the root. A node's first copy stands for all.
        """
        by_id = np.argsort(nodes, kind="stable")
        ascending, roots = nodes[by_id], nodes[:num_roots]

        def local(ids: Int64s) -> Int64s:
            return by_id[np.searchsorted(ascending, ids).clip(max=len(nodes) - 1)]

        slots = np.full((len(nodes), self.k), DUMMY, np.int32)
        slots[:, 0], index = as_slot(np.arange(len(nodes)), 0), self.index[roots]
        slots[:num_roots] = np.where(index >= 0, as_slot(local(index), self.new_hop[roots]), DUMMY)
        fields = Fields(slots)

        links, tie_links = (t.take(roots) if t else [] for t in (self.links, self.tie_links))
        named = [columns[-1] for columns in (links, tie_links) if columns]
        if self.neighbors:
            target, sender, edges = self.incoming.take(nodes)
            source = np.where(sender == nodes[target], target, local(sender))
            # An edge from outside counts only toward its target's degree. Any other node will do.
            source = np.where(nodes[source] == sender, source, (target + 1) % len(nodes))
            shift = self.incoming.starts(nodes)
            named = [self.sorted_place[ids] + shift[local(self.target_of[ids])] for ids in named]
        else:
            edges = np.unique(np.concatenate([nodes[:0], *named]))
            source = target = np.zeros_like(edges)
            named = [np.searchsorted(edges, ids) for ids in named]

        if links:
            field, source_slot, target_slot, _ = links
            rows = _rows(field * self.k + source_slot, target_slot, named[0])
            fields = fields._replace(links=rows)
        if self.ties:
            field, node, flags, slot = self.ties.take(roots)
            member = np.where(node >= 0, local(node) << FLAG_BITS | flags, LEFT_OUT)
            fields = fields._replace(ties=_rows(field * self.k + slot, member))
            if tie_links:
                field, member, leaves_root, _ = tie_links
                member = member + self.ties.starts(roots)[field]
                fields = fields._replace(tie_links=_rows(member, leaves_root, named[1]))
        if self.roles:
            root, node, code = self.roles.take(roots)
            codes, role = np.unique(code, return_inverse=True)
            fields = fields._replace(
                roles=_rows(root, np.where(node == roots[root], root, local(node)), role),
                role_codes=Ragged(codes.astype(np.int32), np.array([len(codes)])),
            )

        bounds = np.array([0, len(nodes)]), np.array([0, len(edges)])
        patches = pack(Structure(*bounds, source, target, torch.device("cpu")), fields)
        if not self.neighbors:
            return for_loader(patches, depth, None, None), edges
        counts = self.counts.index_select(0, torch.from_numpy(nodes))
        return for_loader(
            patches, depth, torch.from_numpy(np.stack([source, target])), counts
        ), edges


def _rows(*columns: Int64s) -> Ragged:
    return Ragged(np.stack(columns, axis=1).astype(np.int32), np.array([len(columns[0])]))
