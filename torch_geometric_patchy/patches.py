"""The stored format of `data.patches`, and reading it. docs/formats.md describes the format."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from .fields.builder import Fields
from .fields.jit import Int64s, kernel
from .inputs import Structure

Patches = dict[str, Tensor]

# The version is part of a key, so checking it reads nothing from the device.
HEADER = "graphs_v1"
NODES, EDGES, FIELDS, LINKS, FEATURES, SPREAD, FINGERPRINT = range(7)

RELOAD = "If the dataset was processed with other settings, load it with 'force_reload=True'."


@kernel
def new_header(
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
    header = new_header(*structure[:4], -1 if width is None else width, features)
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
    bounds = (
        torch.cat([header.new_zeros(1, FEATURES), header[:, :FEATURES].cumsum(0)]).t().contiguous()
    )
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
        raise ValueError(
            "These fields were stacked. Use PyG's 'DataLoader', not 'DenseDataLoader'."
        )
    return patches


def has_field_per_node(patches: Patches) -> bool:
    return "nodes" not in patches


def num_nodes_of(patches: Patches) -> int:
    return patches["slots" if has_field_per_node(patches) else "nodes"].size(0)


def _offsets(patches: Patches, counted: int, repeated: int, total: int) -> Tensor:
    """For each of `total` items in column `repeated`, the sum of `counted` in earlier graphs."""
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


def link_edges(patches: Patches) -> Tensor:
    """For each edge inside each field: its column in `edge_index`."""
    links = patches["links"]
    return _offsets(patches, EDGES, LINKS, links.size(0)) + links[:, 2]


def link_sources(patches: Patches) -> Tensor:
    """For each edge inside each field: its source's place in a flat `[fields, k]`."""
    if "links" not in patches:
        raise ValueError(f"These fields hold no edges. Use PatchySAN(edges=True). {RELOAD}")
    links, k = patches["links"], patches["slots"].size(1)
    return _offsets(patches, FIELDS, LINKS, links.size(0)) * k + links[:, 0]


def link_entries(patches: Patches) -> Tensor:
    """For each edge inside each field: its place in a flat `[fields, k, k]`."""
    return link_sources(patches) * patches["slots"].size(1) + patches["links"][:, 1]
