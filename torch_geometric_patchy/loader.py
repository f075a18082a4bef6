"""Mini-batches for node tasks on one large graph."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from .arguments import check_flag, check_integer
from .patches.checks import check_patches
from .patches.format import has_field_per_node, unpack
from .patches.parts import FieldParts
from .pyg.attributes import edge_tensors, node_tensors
from .pyg.structure import read_edges


class PatchyLoader(torch.utils.data.DataLoader[Data]):
    r"""Yields batches of target nodes, with just the nodes that their fields and edges reach.

    Nothing is sampled: on its first :obj:`batch.batch_size` rows, a model of :obj:`num_layers`
    :class:`PatchyConv` or :class:`RoleConv` layers gives what it gives on the whole graph, and a
    deeper one is an error. A batch has the graph's node attributes, :obj:`patches`, the original
    ids :obj:`n_id`, and edge attributes if the fields hold edges or roles. Its :obj:`edge_index` is
    :obj:`None`, because its edges are fit only for those two layers, and travel in :obj:`patches`.

    Args:
        data (Data): A graph that :class:`PatchySAN` has transformed with :obj:`width=None`.
        num_layers (int): The number of layers in the model.
        input_nodes (torch.Tensor, optional): The target nodes, as ids or as a mask.
            (default: all nodes)
        neighbors (bool, optional): Whether to load all the neighbors of hubs, as the options
            :obj:`neighbors` and :obj:`normalize` of :class:`PatchyConv` need. :obj:`False` gives
            smaller batches, which those options refuse. (default: :obj:`True`)
        **kwargs: Arguments of :class:`torch.utils.data.DataLoader`, such as :obj:`batch_size`,
            :obj:`shuffle`, :obj:`sampler` or :obj:`num_workers`.
    """

    def __init__(
        self,
        data: Data,
        num_layers: int,
        input_nodes: Tensor | None = None,
        *,
        neighbors: bool = True,
        **kwargs: Any,
    ) -> None:
        num_layers = check_integer("num_layers", num_layers, 1)
        gather = _Gather(data, num_layers, check_flag("neighbors", neighbors))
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
    def __init__(self, data: Data, num_layers: int, neighbors: bool) -> None:
        check_patches(data, tie_breakers=False)
        patches = {key: value.cpu() for key, value in data.patches.items()}
        if not has_field_per_node(patches):
            raise ValueError("PatchyLoader needs one field per node. Use PatchySAN(width=None).")
        self.num_layers, self.device = num_layers, unpack(data.patches).slots.device
        self.parts = FieldParts(patches, read_edges(data)[0].cpu(), neighbors)
        self.of_nodes, of_edges = node_tensors(data), edge_tensors(data)
        self.of_nodes.pop("n_id", None)
        self.of_edges = of_edges if self.parts.links or self.parts.roles else {}
        self.of_edges.pop("n_id", None)

    def __call__(self, targets: list[int]) -> Data:
        nodes = frontier = np.array(targets, np.int64)
        for _ in range(self.num_layers):
            num_roots = len(nodes)
            frontier = np.setdiff1d(self.parts.reach(frontier), nodes)
            nodes = np.concatenate([nodes, frontier])
        patches, edges = self.parts.part(nodes, num_roots, self.num_layers)

        n_id, e_id = (torch.from_numpy(ids).to(self.device) for ids in (nodes, edges))
        batch = Data(n_id=n_id, num_nodes=len(nodes), batch_size=len(targets))
        batch.update({key: value.index_select(0, n_id) for key, value in self.of_nodes.items()})
        batch.update({key: value.index_select(0, e_id) for key, value in self.of_edges.items()})
        batch.patches = {key: value.to(self.device) for key, value in patches.items()}
        return batch
