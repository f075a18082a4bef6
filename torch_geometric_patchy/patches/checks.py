"""Refuse fields that were made from another graph."""

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.data import Data
from torch_geometric.typing import Adj

from ..fields.selection import EVERY_NODE
from ..pyg.internals import attributes
from ..pyg.structure import (
    check_edge_index,
    from_adjacency_matrix,
    is_adjacency_matrix,
    read_edges,
    read_structure,
)
from .eager import HAS_ASSERT_ASYNC
from .fingerprint import edges_match
from .format import (
    EDGES,
    FEATURES,
    FINGERPRINT,
    LEAVES_ROOT,
    NODES,
    RELOAD,
    TIE_BREAKERS,
    UNUSED,
    Patches,
    check_format,
    header_of,
    link_edges,
    link_slots,
    new_header,
    num_nodes_of,
    padded_index,
    tie_link_edges,
    unpack,
)
from .tie_breakers import has_widths
from .ties import Ties, has_ties, read_ties, tie_link_members

_TRANSFORM_LAST = (
    "Apply PatchySAN after every step that changes the graph, such as subgraph(), a sampler or "
    "RandomLinkSplit."
)


def require(holds: Tensor | bool, message: str) -> None:
    """Raise at once where reading `holds` is free, and otherwise without waiting for the device."""
    if (
        HAS_ASSERT_ASYNC
        and isinstance(holds, Tensor)
        and (torch.compiler.is_compiling() or not holds.is_cpu)
    ):
        torch._assert_async(holds, message)
    elif not holds:
        raise ValueError(message)


def check_nodes(x: Tensor | None, patches: Patches | None) -> None:
    if isinstance(x, (tuple, list)):  # Torch 2.9 cannot compile a union here.
        raise ValueError(
            "'x' is a pair, as for a bipartite graph or for edges between two node types, but "
            "fields need one set of nodes. Use a layer such as 'SAGEConv' for those edges."
        )
    if x is None:
        raise ValueError(
            "'x' is None, but node features are needed. Add some with a transform such as "
            "'OneHotDegree', 'LocalDegreeProfile' or 'Constant' from torch_geometric.transforms."
        )
    if patches is None or x.size(0) == num_nodes_of(patches):
        return
    counts = (
        f"'x' has {x.size(0)} rows, but the fields were made from {num_nodes_of(patches)} nodes."
    )
    if x.size(0) == unpack(patches).slots.size(0):
        raise ValueError(
            f"{counts} A layer on fields with a 'width' returns a row per field, not per node, so "
            f"no second layer can follow. Use PatchySAN(width=None) to stack layers."
        )
    raise ValueError(f"{counts} {_TRANSFORM_LAST} {RELOAD}")


def plain_edges(edges: Adj) -> tuple[Tensor, Tensor | None]:
    """A layer's edges as an `edge_index`, and their values if they came as `adj_t`."""
    values = None
    if isinstance(edges, EdgeIndex):
        edges = edges.as_tensor()
    elif is_adjacency_matrix(edges):
        edges, values = from_adjacency_matrix(edges)
    check_edge_index(edges)
    return edges, values


def check_edges(edge_index: Adj | None, patches: Patches) -> Tensor | None:
    """Compare the edges with the fields' hash of them, which ignores only their order.

    Return them as an `edge_index`. A batch of `PatchyLoader` brings its own.
    """
    if edge_index is None:
        return unpack(patches).loaded_edges
    edge_index, _ = plain_edges(edge_index)
    if edge_index.size(1) != unpack(patches).edges.size(0):
        raise ValueError(
            f"'edge_index' has {edge_index.size(1)} edges, but the fields were made from a graph "
            f"with {patches['edges'].size(0)}. {_TRANSFORM_LAST} {RELOAD}"
        )
    header = header_of(patches)
    require(
        edges_match(edge_index, header[:, NODES], header[:, FINGERPRINT], num_nodes_of(patches)),
        f"The fields were made from other edges than 'edge_index'. {_TRANSFORM_LAST}",
    )
    return edge_index


def check_k(k: int, patches: Patches | None) -> Patches:
    patches = check_format(patches)
    found = unpack(patches).slots.size(1)
    if found != k:
        raise ValueError(f"This layer has k={k}, but the fields have k={found}. {RELOAD}")
    return patches


def check_edge_rows(name: str, value: Tensor, num_edges: int) -> None:
    if value.size(0) != num_edges:
        raise ValueError(f"'{name}' has {value.size(0)} rows, but there are {num_edges} edges")


def check_edge_order(edge_index: Tensor | None, patches: Patches, num_rows: int) -> None:
    """Refuse `num_rows` edge attributes unless each link still names the edge that it did."""
    if num_rows != unpack(patches).edges.size(0):
        raise ValueError(
            f"'edge_attr' has {num_rows} rows, but the fields were made from a graph with "
            f"{patches['edges'].size(0)} edges. {_TRANSFORM_LAST}"
        )
    if edge_index is not None:
        nodes = padded_index(patches).flatten() - 1
        source, target = (nodes.index_select(0, place) for place in link_slots(patches))
        _check_ends(edge_index, link_edges(patches), source, target)


def check_tie_link_order(edge_index: Tensor | None, patches: Patches, ties: Ties) -> None:
    """The same for the edges between a root and its split group."""
    if edge_index is not None:
        member, leaves_root = (
            tie_link_members(patches),
            unpack(patches).tie_links[:, LEAVES_ROOT] == 1,
        )
        field = ties.place.index_select(0, member) // unpack(patches).slots.size(1)
        root = padded_index(patches)[:, 0].index_select(0, field) - 1
        other = ties.node.index_select(0, member)
        source, target = root.where(leaves_root, other), other.where(leaves_root, root)
        _check_ends(edge_index, tie_link_edges(patches), source, target)


def _check_ends(edge_index: Tensor, edge: Tensor, source: Tensor, target: Tensor) -> None:
    same_source = edge_index[0].index_select(0, edge) == source
    require(
        (same_source & (edge_index[1].index_select(0, edge) == target)).all(),
        "The edges were reordered after the fields were made. Apply PatchySAN after sort(), "
        "coalesce() or ToUndirected.",
    )


def check_patches(data: Data, tie_breakers: bool = True) -> None:
    """Raise `ValueError` unless `data.patches` was made from this very graph or batch.

    It compares each graph's node count and edges, the order of the edges where the fields hold
    them, and the width of `x` where the labels used it.

    Args:
        data: A graph or a batch.
        tie_breakers: Whether the attributes that broke ties must still have their widths. `PSCN`
            and `ties="ordered"` depend on those attributes, and the other layers do not.
    """
    structure = read_structure(data)
    patches = check_format(attributes(data).get("patches"))
    stored = header_of(patches).numpy(force=True)
    found = new_header(*structure[:4], EVERY_NODE, data.num_node_features)
    if len(stored) != len(found):
        raise ValueError(f"The fields were made from {len(stored)} graphs, not {len(found)}.")
    for column, what in ((NODES, "node count"), (EDGES, "edge count"), (FINGERPRINT, "edge list")):
        if (stored[:, column] != found[:, column]).any():
            raise ValueError(
                f"The graph's {what} changed after the fields were made. {_TRANSFORM_LAST} {RELOAD}"
            )
    changed = (stored[:, FEATURES] != UNUSED) & (stored[:, FEATURES] != data.num_node_features)
    if changed.any():
        raise ValueError(
            f"The labels used {stored[changed, FEATURES][0]} columns of 'x', but it now has "
            f"{data.num_node_features}. TUDataset removes continuous columns after "
            f"'pre_transform': pass 'use_node_attr=True', or use PatchySAN as 'transform'."
        )
    widths = set(stored[:, TIE_BREAKERS:].ravel().tolist()) if tie_breakers else ()
    if not all(has_widths(attributes(data), each) for each in widths):
        raise ValueError(
            "An attribute that broke the ties in these fields, such as 'x' or 'edge_attr', has "
            "changed its width or is gone, so new graphs would get another slot order. TUDataset "
            "removes continuous columns after 'pre_transform': pass 'use_node_attr=True' and "
            "'use_edge_attr=True', or apply PatchySAN last."
        )
    if unpack(patches).links is not None:
        edges = check_edges(read_edges(data)[0], patches)
        check_edge_order(edges, patches, len(structure.source))
        if has_ties(patches):
            check_tie_link_order(edges, patches, read_ties(patches))
