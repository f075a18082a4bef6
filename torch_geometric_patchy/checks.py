"""Refuse fields that were made from another graph."""

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.data import Data
from torch_geometric.typing import Adj

from .inputs import from_adjacency_matrix, is_adjacency_matrix, read_structure
from .patches import (
    EDGES,
    FEATURES,
    FINGERPRINT,
    HEADER,
    NODES,
    RELOAD,
    SPREAD,
    Patches,
    check_format,
    link_edges,
    link_sources,
    new_header,
    num_nodes_of,
    padded_index,
)

_TRANSFORM_LAST = (
    "Apply PatchySAN after every step that changes the graph, such as subgraph(), a sampler or "
    "RandomLinkSplit."
)


def require(holds: Tensor, message: str) -> None:
    """Raise at once where reading `holds` is free, and otherwise without waiting for the device."""
    if torch.compiler.is_compiling() or holds.device.type != "cpu":
        torch._assert_async(holds, message)
    elif not holds:
        raise ValueError(message)


def check_nodes(x: Tensor | None, patches: Patches) -> None:
    if x is None:
        raise ValueError(
            "'x' is None, but node features are needed. Add some with a transform such as "
            "'OneHotDegree', 'LocalDegreeProfile' or 'Constant' from torch_geometric.transforms."
        )
    if x.size(0) == num_nodes_of(patches):
        return
    counts = (
        f"'x' has {x.size(0)} rows, but the fields were made from {num_nodes_of(patches)} nodes."
    )
    if x.size(0) == patches["slots"].size(0):
        raise ValueError(
            f"{counts} A layer on fields with a 'width' returns a row per field, not per node, so "
            f"no second layer can follow. Use PatchySAN(width=None) to stack layers."
        )
    raise ValueError(f"{counts} {_TRANSFORM_LAST} {RELOAD}")


def check_edges(edge_index: Adj | None, patches: Patches) -> Tensor | None:
    """Compare the edge count, and a sum that sees renumbering but not batching or edge order."""
    if edge_index is None:
        return None
    if isinstance(edge_index, EdgeIndex):
        edge_index = edge_index.as_tensor()
    elif is_adjacency_matrix(edge_index):
        edge_index, _ = from_adjacency_matrix(edge_index)
    if edge_index.dim() != 2 or edge_index.size(0) != 2:
        raise ValueError(
            f"'edge_index' must have shape [2, num_edges], got {list(edge_index.shape)}"
        )
    if edge_index.size(1) != patches["edges"].size(0):
        raise ValueError(
            f"'edge_index' has {edge_index.size(1)} edges, but the fields were made from a graph "
            f"with {patches['edges'].size(0)}. {_TRANSFORM_LAST} {RELOAD}"
        )
    gaps = (edge_index[0] - edge_index[1]).long()
    require(
        gaps.mul_(gaps).sum() == patches[HEADER][:, SPREAD].sum(),
        f"The fields were made from other edges than 'edge_index'. {_TRANSFORM_LAST}",
    )
    return edge_index


def check_edge_order(edge_index: Tensor | None, patches: Patches, num_rows: int) -> None:
    """Refuse `num_rows` edge attributes unless each link still names the edge that it did."""
    if num_rows != patches["edges"].size(0):
        raise ValueError(
            f"'edge_attr' has {num_rows} rows, but the fields were made from a graph with "
            f"{patches['edges'].size(0)} edges. {_TRANSFORM_LAST}"
        )
    if edge_index is None:
        return
    links, k = patches["links"], patches["slots"].size(1)
    nodes, edge = padded_index(patches).flatten() - 1, link_edges(patches)
    source_slot = link_sources(patches)
    target_slot = source_slot + (links[:, 1] - links[:, 0] % k)
    same_source = edge_index[0].index_select(0, edge) == nodes.index_select(0, source_slot)
    same_target = edge_index[1].index_select(0, edge) == nodes.index_select(0, target_slot)
    require(
        (same_source & same_target).all(),
        "The edges were reordered after the fields were made. Apply PatchySAN after sort(), "
        "coalesce() or ToUndirected.",
    )


def check_patches(data: Data) -> None:
    """Raise `ValueError` unless `data.patches` was made from this very graph or batch.

    It compares each graph's node count and edges, the order of the edges where the fields hold
    them, and the width of `x` where the labels used it.
    """
    structure = read_structure(data)
    patches = check_format(data._store.get("patches"))
    stored = patches[HEADER].numpy(force=True)
    found = new_header(*structure[:4], -1, data.num_node_features)
    if len(stored) != len(found):
        raise ValueError(f"The fields were made from {len(stored)} graphs, not {len(found)}.")
    for column, what in ((NODES, "node count"), (EDGES, "edge count"), (FINGERPRINT, "edge list")):
        if (stored[:, column] != found[:, column]).any():
            raise ValueError(
                f"The graph's {what} changed after the fields were made. {_TRANSFORM_LAST} {RELOAD}"
            )
    changed = (stored[:, FEATURES] >= 0) & (stored[:, FEATURES] != data.num_node_features)
    if changed.any():
        raise ValueError(
            f"The labels used {stored[changed, FEATURES][0]} columns of 'x', but it now has "
            f"{data.num_node_features}. TUDataset removes continuous columns after "
            f"'pre_transform': pass 'use_node_attr=True', or use PatchySAN as 'transform'."
        )
    if "links" in patches:
        edges = data._store.get("edge_index", data._store.get("adj_t"))
        check_edge_order(check_edges(edges, patches), patches, len(structure.source))
