"""The stored format of `data.patches`, and reading it. docs/formats.md describes the format."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.typing import Adj

from .fields.builder import Fields
from .fields.jit import Int64s, kernel
from .inputs import Structure, from_adjacency_matrix, is_adjacency_matrix, read_structure

Patches = dict[str, Tensor]

# The version is part of a key, so checking it reads nothing from the device.
HEADER = "graphs_v1"
NODES, EDGES, FIELDS, LINKS, FEATURES, SPREAD, FINGERPRINT = range(7)

RELOAD = "If the dataset was processed with other settings, load it with 'force_reload=True'."
_TRANSFORM_LAST = (
    "Apply PatchySAN after every step that changes the graph, such as subgraph(), a sampler or "
    "RandomLinkSplit."
)


@kernel
def _new_header(
    node_ptr: Int64s, edge_ptr: Int64s, source: Int64s, target: Int64s, width: int, features: int
) -> Int64s:
    header = np.empty((len(node_ptr) - 1, 7), np.int64)
    for g in range(len(header)):
        spread = fingerprint = 0
        for e in range(edge_ptr[g], edge_ptr[g + 1]):
            spread += (source[e] - target[e]) * (source[e] - target[e])
            mixed = (source[e] << 32 | target[e]) * 0x2545F4914F6CDD1D + 1
            mixed = (mixed ^ mixed >> 29) * 0x5851F42D4C957F2D
            fingerprint += mixed ^ mixed >> 32
        header[g, NODES] = node_ptr[g + 1] - node_ptr[g]
        header[g, EDGES] = edge_ptr[g + 1] - edge_ptr[g]
        header[g, FIELDS] = header[g, NODES] if width < 0 else width
        header[g, LINKS], header[g, FEATURES] = 0, features
        header[g, SPREAD], header[g, FINGERPRINT] = spread, fingerprint
    return header


def pack(structure: Structure, fields: Fields, width: int | None, features: int) -> Patches:
    """`features` is the width of `x` if the labels used it, and otherwise -1."""
    header = _new_header(*structure[:4], -1 if width is None else width, features)
    # Tensors without columns cost no memory, and put the counts where shape checks can see them.
    arrays = {
        "slots": fields.slots,
        HEADER: header,
        "edges": np.empty((len(structure.source), 0), np.int32),
    }
    if width is not None:
        arrays["nodes"] = np.empty((structure.node_ptr[-1], 0), np.int32)
    if fields.links is not None and fields.link_ptr is not None:
        header[:, LINKS] = fields.link_ptr[1:] - fields.link_ptr[:-1]
        arrays["links"] = fields.links
        if structure.edge_ids is not None:
            offsets = np.repeat(structure.edge_ptr[:-1], header[:, LINKS])
            fields.links[:, 2] = structure.edge_ids[fields.links[:, 2] + offsets] - offsets
    patches = {key: torch.from_numpy(array) for key, array in arrays.items()}
    if structure.device.type != "cpu":
        patches = {key: value.to(structure.device) for key, value in patches.items()}
    return patches


def slices_of(patches: Patches) -> dict[str, Tensor]:
    """Where each graph's part of each tensor starts, as PyG keeps it to split a collection."""
    header = patches[HEADER].cpu()
    bounds = torch.cat([header.new_zeros(1, FEATURES), header[:, :FEATURES].cumsum(0)]).t().contiguous()
    columns = {"slots": FIELDS, "edges": EDGES, "nodes": NODES, "links": LINKS}
    return {
        key: bounds[columns[key]] if key != HEADER else torch.arange(len(header) + 1)
        for key in patches
    }


def check_format(patches: Patches | None) -> Patches:
    if not isinstance(patches, Mapping) or "slots" not in patches:
        raise ValueError(
            f"Expected the 'data.patches' that PatchySAN adds, got '{type(patches).__name__}'. "
            f"Give the dataset that transform. {RELOAD}"
        )
    if HEADER not in patches:
        raise ValueError(
            "These fields have the format of a newer torch_geometric_patchy. Upgrade it, or load "
            "the dataset with 'force_reload=True'."
        )
    if patches["slots"].dim() != 2:
        raise ValueError("These fields were stacked. Use PyG's 'DataLoader', not 'DenseDataLoader'.")
    return patches


def has_field_per_node(patches: Patches) -> bool:
    return "nodes" not in patches


def num_nodes_of(patches: Patches) -> int:
    return patches["slots" if has_field_per_node(patches) else "nodes"].size(0)


def _offsets(patches: Patches, counted: int, repeated: int, total: int) -> Tensor:
    """For each of the `total` items in column `repeated`, the sum of `counted` in earlier graphs."""
    header = patches[HEADER]
    before = header[:, counted].cumsum(0) - header[:, counted]
    return before.repeat_interleave(header[:, repeated], output_size=total)


def graph_of_field(patches: Patches) -> Tensor:
    counts = patches[HEADER][:, FIELDS]
    return torch.repeat_interleave(counts, output_size=patches["slots"].size(0))


def padded_index(patches: Patches) -> Tensor:
    """`patch_index` plus 1, as int32: an index into a tensor whose first row is for dummies."""
    slots = patches["slots"]
    offsets = (_offsets(patches, NODES, FIELDS, slots.size(0)) + 1).to(slots.dtype)
    return (slots >> 1).add_(offsets.unsqueeze(1)).bitwise_and_(~(slots >> 31))


def patch_index(patches: Patches) -> Tensor:
    """The node in each slot, or -1 for a dummy, with shape `[fields, k]`."""
    return padded_index(check_format(patches)).long() - 1


def patch_mask(patches: Patches) -> Tensor:
    """True for the slots that hold a real node, with shape `[fields, k]`."""
    return check_format(patches)["slots"] >= 0


def patch_hops(patches: Patches) -> Tensor:
    """Each slot's distance from the root, or -1 for a dummy, with shape `[fields, k]`."""
    slots = check_format(patches)["slots"]
    return (slots & 1).cumsum(1).masked_fill(slots < 0, -1)


def select_slots(x: Tensor, index: Tensor) -> Tensor:
    """Look up a `padded_index` in the rows of `x`."""
    padded = torch.cat([x.new_zeros(1, *x.shape[1:]), x])
    return padded.index_select(0, index.flatten()).view(*index.shape, *x.shape[1:])


def gather_patches(x: Tensor, patches: Patches) -> Tensor:
    """The node tensor: the rows of `x` in slot order, with zeros for dummies.

    Args:
        x: Node features of any dtype, with shape `[num_nodes, C]`, or `[num_nodes]` for `C = 1`.
        patches: The fields, `data.patches`.

    Returns:
        A tensor of shape `[fields, k, C]` with the dtype of `x`.
    """
    check_nodes(x, check_format(patches))
    x = x.to_dense()
    return select_slots(x.unsqueeze(1) if x.dim() == 1 else x, padded_index(patches))


def gather_patch_edges(
    edge_index: Adj | None, patches: Patches, edge_attr: Tensor | None = None
) -> Tensor:
    """The edge tensor: entry `[f, i, j]` is the edge from slot `i` to slot `j` of field `f`.

    Self-loops are on the diagonal. The float attributes of parallel edges add up. Their integer
    attributes are codes, and must be equal.

    Args:
        edge_index: The edges that the fields were made from, or None to skip that check.
        patches: Fields made with `edges=True`.
        edge_attr: Edge features of shape `[num_edges, C_e]`, or `[num_edges]` for `C_e = 1`.

    Returns:
        A tensor of shape `[fields, k, k, C_e]`. Without `edge_attr` it has one float channel that
        is 1 where there is an edge.
    """
    edge_index = check_edges(edge_index, check_format(patches))
    entry, values = read_links(edge_index, patches, edge_attr)
    num_fields, k = patches["slots"].shape
    if values is None:
        present = torch.zeros(num_fields * k * k, device=entry.device).index_fill_(0, entry, 1)
        return present.view(num_fields, k, k, 1)
    out = values.new_zeros(num_fields * k * k, values.size(1))
    if values.is_floating_point() or values.is_complex():
        out = out.index_add_(0, entry, values)
    else:
        out = out.index_copy_(0, entry, values)
        require(
            (out[entry] == values).all(),
            "Parallel edges have different integer codes in 'edge_attr', and a sum of codes would "
            "be another code. Embed them first, or remove the parallel edges.",
        )
    return out.view(num_fields, k, k, values.size(1))


def read_links(
    edge_index: Tensor | None, patches: Patches, edge_attr: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """For each edge inside each field: its place in a flat `[fields, k, k]`, and its attributes."""
    if "links" not in patches:
        raise ValueError(f"These fields hold no edges. Use PatchySAN(edges=True). {RELOAD}")
    links, k = patches["links"], patches["slots"].size(1)
    source_slot = _offsets(patches, FIELDS, LINKS, links.size(0)) * k + links[:, 0]
    entry = source_slot * k + links[:, 1]
    if edge_attr is None:
        return entry, None
    if edge_attr.size(0) != patches["edges"].size(0):
        raise ValueError(
            f"'edge_attr' has {edge_attr.size(0)} rows, but the fields were made from a graph with "
            f"{patches['edges'].size(0)} edges. {_TRANSFORM_LAST}"
        )
    edge = link_edges(patches)
    if edge_index is not None:
        nodes = padded_index(patches).flatten() - 1
        target_slot = source_slot - source_slot % k + links[:, 1]
        same_source = edge_index[0].index_select(0, edge) == nodes.index_select(0, source_slot)
        same_target = edge_index[1].index_select(0, edge) == nodes.index_select(0, target_slot)
        require(
            (same_source & same_target).all(),
            "The edges were reordered after the fields were made. Apply PatchySAN after sort(), "
            "coalesce() or ToUndirected.",
        )
    edge_attr = edge_attr.to_dense()
    edge_attr = edge_attr.unsqueeze(1) if edge_attr.dim() == 1 else edge_attr.flatten(1)
    return entry, edge_attr.index_select(0, edge)


def link_edges(patches: Patches) -> Tensor:
    """For each edge inside each field: its column in `edge_index`."""
    links = patches["links"]
    return _offsets(patches, EDGES, LINKS, links.size(0)) + links[:, 2]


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
    counts = f"'x' has {x.size(0)} rows, but the fields were made from {num_nodes_of(patches)} nodes."
    if x.size(0) == patches["slots"].size(0):
        raise ValueError(
            f"{counts} A layer on fields with a 'width' returns a row per field, not per node, so "
            f"no second layer can follow. Use PatchySAN(width=None) to stack layers."
        )
    raise ValueError(f"{counts} {_TRANSFORM_LAST} {RELOAD}")


def check_edges(edge_index: Adj | None, patches: Patches) -> Tensor | None:
    """Compare the edge count, and a sum that ignores batching and edge order but not renumbering."""
    if edge_index is None:
        return None
    if is_adjacency_matrix(edge_index):
        edge_index, _ = from_adjacency_matrix(edge_index)
    if edge_index.dim() != 2 or edge_index.size(0) != 2:
        raise ValueError(f"'edge_index' must have shape [2, num_edges], got {list(edge_index.shape)}")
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


def check_patches(data: Data) -> None:
    """Raise `ValueError` unless `data.patches` was made from this very graph or batch.

    It compares each graph's node count and edges, the order of the edges where the fields hold
    them, and the width of `x` where the labels used it.
    """
    structure = read_structure(data)
    patches = check_format(data._store.get("patches"))
    stored = patches[HEADER].numpy(force=True)
    found = _new_header(*structure[:4], -1, data.num_node_features)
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
            f"{data.num_node_features}. TUDataset removes continuous columns after 'pre_transform': "
            f"pass 'use_node_attr=True', or use PatchySAN as 'transform'."
        )
    if "links" in patches:
        edges = data._store.get("edge_index", data._store.get("adj_t"))
        read_links(check_edges(edges, patches), patches, patches["edges"])
