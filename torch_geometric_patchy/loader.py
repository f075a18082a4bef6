"""Mini-batches for node tasks on one large graph."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from .arguments import check_integer
from .checks import check_patches
from .fields.builder import Fields
from .fields.jit import Int64s
from .fields.labeling import DUMMY
from .inputs import Structure, node_and_edge_tensors
from .patches import has_field_per_node, link_edges, link_entries, pack, patch_index


class PatchyLoader(torch.utils.data.DataLoader[Data]):
    r"""Yields batches of target nodes, with just the nodes that their fields reach.

    Nothing is sampled: on its first :obj:`batch.batch_size` rows, a model of :obj:`num_layers`
    :class:`PatchyConv` layers gives what it gives on the whole graph. A batch has the graph's node
    attributes, the attributes of the edges inside its fields, :obj:`patches`, and the original ids
    :obj:`n_id`. Its :obj:`edge_index` is :obj:`None`, because fields do not hold all the neighbors
    that message passing would need.

    Args:
        data (Data): A graph that :class:`PatchySAN` has transformed with :obj:`width=None`.
        num_layers (int): The number of layers in the model.
        input_nodes (torch.Tensor, optional): The target nodes, as ids or as a mask.
            (default: all nodes)
        **kwargs: Arguments of :class:`torch.utils.data.DataLoader`, such as :obj:`batch_size`,
            :obj:`shuffle`, :obj:`sampler` or :obj:`num_workers`.
    """

    def __init__(
        self, data: Data, num_layers: int, input_nodes: Tensor | None = None, **kwargs: Any
    ) -> None:
        gather = _Gather(data, check_integer("num_layers", num_layers, 1))
        nodes = torch.arange(data.num_nodes)
        if input_nodes is not None:
            chosen = torch.as_tensor(input_nodes).cpu()
            if chosen.dtype == torch.bool:
                valid = chosen.shape == nodes.shape
            else:
                valid = chosen.dim() == 1 and bool(torch.isin(chosen, nodes).all())
            if not valid:
                raise ValueError(
                    f"'input_nodes' must be ids of, or a mask over, {len(nodes)} nodes"
                )
            nodes = nodes[chosen if chosen.dtype == torch.bool else chosen.long()]
        super().__init__(nodes.numpy(), collate_fn=gather, **kwargs)  # type: ignore[arg-type]


class _Gather:
    def __init__(self, data: Data, num_layers: int) -> None:
        check_patches(data)
        patches = {key: value.cpu() for key, value in data.patches.items()}
        if not has_field_per_node(patches):
            raise ValueError("PatchyLoader needs one field per node. Use PatchySAN(width=None).")
        self.num_layers, self.device = num_layers, data.patches["slots"].device
        self.index = patch_index(patches).numpy()
        self.new_hop = (patches["slots"] & 1).bool().numpy()
        self.of_nodes, of_edges = node_and_edge_tensors(data)
        self.of_nodes.pop("n_id", None)
        self.of_edges = of_edges if "links" in patches else {}
        self.of_edges.pop("n_id", None)
        self.entries = None
        if "links" in patches:
            self.entries, self.edges = (
                link_entries(patches).numpy(),
                link_edges(patches).numpy(),
            )
            field_of_link = self.entries // self.index.shape[1] ** 2
            self.link_ptr = np.searchsorted(field_of_link, np.arange(len(self.index) + 1))

    def __call__(self, targets: list[int]) -> Data:
        nodes = frontier = np.array(targets, np.int64)
        for _ in range(self.num_layers):
            num_fields = len(nodes)
            reached = self.index[frontier]
            frontier = np.setdiff1d(reached[reached >= 0], nodes)
            nodes = np.concatenate([nodes, frontier])

        # The outermost nodes only lend their features, so their own fields hold just the root.
        index, by_id = self.index[nodes[:num_fields]], np.argsort(nodes, kind="stable")
        local = by_id[np.searchsorted(nodes[by_id], index)]
        slots = np.full((len(nodes), index.shape[1]), DUMMY, np.int32)
        slots[:num_fields] = np.where(
            index >= 0, 2 * local + self.new_hop[nodes[:num_fields]], DUMMY
        )
        slots[:, 0] = 2 * np.arange(len(nodes))
        fields, edges = self._with_links(slots, nodes[:num_fields])

        n_id, e_id = (torch.from_numpy(ids).to(self.device) for ids in (nodes, edges))
        batch = Data(n_id=n_id, num_nodes=len(nodes), batch_size=len(targets))
        batch.update({key: value.index_select(0, n_id) for key, value in self.of_nodes.items()})
        batch.update({key: value.index_select(0, e_id) for key, value in self.of_edges.items()})
        no_ends = np.zeros_like(edges)
        bounds = np.array([0, len(nodes)]), np.array([0, len(edges)])
        batch.patches = pack(Structure(*bounds, no_ends, no_ends, self.device), fields, None, -1)
        return batch

    def _with_links(self, slots: Any, roots: Int64s) -> tuple[Fields, Int64s]:
        """The fields of `roots` with their links, and the ids of the edges that those name."""
        if self.entries is None:
            return Fields(slots), np.empty(0, np.int64)
        k = slots.shape[1]
        starts = self.link_ptr[roots]
        counts = self.link_ptr[roots + 1] - starts
        field = np.repeat(np.arange(len(roots)), counts)
        rows = np.arange(len(field)) + (starts - np.cumsum(counts) + counts)[field]
        edges, local_edges = np.unique(self.edges[rows], return_inverse=True)
        source_slot, target_slot = np.divmod(self.entries[rows] % (k * k), k)
        links = np.stack([field * k + source_slot, target_slot, local_edges], axis=1)
        return Fields(slots, links.astype(np.int32), np.array([0, len(links)])), edges
