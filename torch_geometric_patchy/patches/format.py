"""The stored format of `data.patches`, and reading it. docs/formats.md describes the format."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from ..fields.builder import Fields
from ..fields.jit import Int64s, kernel
from ..inputs import Structure
from .fingerprint import edge_hash
from .offsets import sums_before

Patches = dict[str, Tensor]

# The version is part of a key, so checking it reads nothing from the device. Format 1 lacks the
# ties and the roles, and with them the columns that count their rows.
HEADER, _HEADER_1 = "graphs_v2", "graphs_v1"
NODES, EDGES, FIELDS, LINKS, FEATURES, TIES, FINGERPRINT, TIE_LINKS, ROLES, ROLE_CODES = range(10)
_COUNTED_BY = {
    "slots": FIELDS,
    "edges": EDGES,
    "nodes": NODES,
    "links": LINKS,
    "ties": TIES,
    "tie_links": TIE_LINKS,
    "roles": ROLES,
    "role_codes": ROLE_CODES,
}
_NAME_EDGES = ("links", "tie_links")

# What only the batches of `PatchyLoader` have. They are never stored or collated.
DEPTH, LOADED_EDGES, FIELD_COUNTS = "depth", "loaded_edges", "field_counts"

RELOAD = "If the dataset was processed with other settings, load it with 'force_reload=True'."


@kernel
def new_header(
    node_ptr: Int64s, edge_ptr: Int64s, source: Int64s, target: Int64s, width: int, features: int
) -> Int64s:
    header = np.empty((len(node_ptr) - 1, ROLE_CODES + 1), np.int64)
    for g in range(len(header)):
        for column in range(header.shape[1]):
            header[g, column] = 0
        fingerprint = 0
        for e in range(edge_ptr[g], edge_ptr[g + 1]):
            fingerprint += edge_hash(source[e], target[e])
        header[g, NODES] = node_ptr[g + 1] - node_ptr[g]
        header[g, EDGES] = edge_ptr[g + 1] - edge_ptr[g]
        header[g, FIELDS] = header[g, NODES] if width < 0 else width
        header[g, FEATURES], header[g, FINGERPRINT] = features, fingerprint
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
    for name, (rows, counts) in fields.tables.items():
        arrays[name], header[:, _COUNTED_BY[name]] = rows, counts
        if structure.edge_ids is not None and name in _NAME_EDGES:
            offsets = np.repeat(structure.edge_ptr[:-1], counts)
            rows[:, 2] = structure.edge_ids[rows[:, 2] + offsets] - offsets
    patches = {key: torch.from_numpy(array) for key, array in arrays.items()}
    if structure.device.type != "cpu":
        patches = {key: value.to(structure.device) for key, value in patches.items()}
    return patches


def slices_of(patches: Patches) -> dict[str, Tensor]:
    """Where each graph's part of each tensor starts, as PyG keeps it to split a collection."""
    header = patches[HEADER].cpu()
    bounds = torch.cat([header.new_zeros(1, header.size(1)), header.cumsum(0)]).t().contiguous()
    return {
        key: bounds[_COUNTED_BY[key]] if key != HEADER else torch.arange(len(header) + 1)
        for key in patches
    }


def check_format(patches: Patches | None) -> Patches:
    if not isinstance(patches, Mapping) or "slots" not in patches:
        raise ValueError(
            f"Expected the 'data.patches' that PatchySAN adds, got '{type(patches).__name__}'. "
            f"Give the dataset that transform. {RELOAD}"
        )
    if HEADER not in patches and _HEADER_1 not in patches:
        raise ValueError(
            "These fields have the format of a newer torch_geometric_patchy. Upgrade it, or load "
            "the dataset with 'force_reload=True'."
        )
    if patches["slots"].dim() != 2:
        raise ValueError(
            "These fields were stacked. Use PyG's 'DataLoader', not 'DenseDataLoader'."
        )
    return patches


def header_of(patches: Patches) -> Tensor:
    """A row for each graph."""
    return patches[HEADER if HEADER in patches else _HEADER_1]


def has_field_per_node(patches: Patches) -> bool:
    return "nodes" not in patches


def num_nodes_of(patches: Patches) -> int:
    return patches["slots" if has_field_per_node(patches) else "nodes"].size(0)


def offsets(patches: Patches, counted: int, key: str) -> Tensor:
    """For each row of `patches[key]`, the sum of the column `counted` in earlier graphs."""
    header = header_of(patches)
    return sums_before(header[:, counted], header[:, _COUNTED_BY[key]], patches[key].size(0))


def graph_of_node(patches: Patches) -> Tensor:
    sizes = header_of(patches)[:, NODES]
    return sums_before(torch.ones_like(sizes), sizes, num_nodes_of(patches))


def padded_index(patches: Patches) -> Tensor:
    """`patch_index` plus 1, as int32: an index into a tensor whose first row is for dummies."""
    slots = patches["slots"]
    first_node = (offsets(patches, NODES, "slots") + 1).to(slots.dtype)
    return (slots >> 1).add_(first_node.unsqueeze(1)).bitwise_and_(~(slots >> 31))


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


def link_edges(patches: Patches, key: str = "links") -> Tensor:
    """For each edge inside each field: its column in `edge_index`."""
    return offsets(patches, EDGES, key) + patches[key][:, 2]


def link_slots(patches: Patches) -> tuple[Tensor, Tensor]:
    """For each edge inside each field: its source's and target's place in a flat `[fields, k]`."""
    if "links" not in patches:
        raise ValueError(f"These fields hold no edges. Use PatchySAN(edges=True). {RELOAD}")
    links, k = patches["links"], patches["slots"].size(1)
    source = offsets(patches, FIELDS, "links") * k + links[:, 0]
    return source, source + (links[:, 1] - links[:, 0] % k)


def link_entries(patches: Patches) -> Tensor:
    """For each edge inside each field: its place in a flat `[fields, k, k]`."""
    return link_slots(patches)[0] * patches["slots"].size(1) + patches["links"][:, 1]
