"""The stored format of `data.patches`, and reading it. docs/formats.md describes the format."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..fields.builder import Fields
from ..fields.runtime.arrays import Int64s
from ..fields.runtime.jit import kernel
from ..fields.selection import EVERY_NODE, num_fields
from ..fields.slots import DUMMY, node_in, real_mask, starts_hop
from ..pyg.structure import Structure
from .fingerprint import edge_hash
from .offsets import sums_before

Patches = dict[str, Tensor]

# The version is part of a key, so checking it reads nothing from the device. Format 1 lacks the
# ties and the roles, and with them the columns that count their rows.
HEADER, _HEADER_1 = "graphs_v2", "graphs_v1"
NODES, EDGES, FIELDS, LINKS, FEATURES, TIES, FINGERPRINT, TIE_LINKS, ROLES, ROLE_CODES = range(10)
TIE_BREAKERS = 10
UNUSED = -1  # In the column `FEATURES`, where the labels did not use `x`.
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

# The columns of `links` and of `tie_links`.
SOURCE_PLACE, TARGET_SLOT, EDGE = range(3)
TIE_ROW, LEAVES_ROOT = range(2)

Table = Any  # A tensor, or None where the fields lack it.


class Stored(NamedTuple):
    """The tensors of `patches` by name. Only this file spells their keys.

    The last three belong to the batches of `PatchyLoader`, and are never stored or collated.
    """

    slots: Tensor
    header: Tensor
    edges: Tensor
    nodes: Table
    links: Table
    ties: Table
    tie_links: Table
    roles: Table
    role_codes: Table
    depth: Table
    loaded_edges: Table
    field_counts: Table


def unpack(patches: Patches) -> Stored:
    get = patches.get
    return Stored(
        patches["slots"],
        header_of(patches),
        patches["edges"],
        get("nodes"),
        get("links"),
        get("ties"),
        get("tie_links"),
        get("roles"),
        get("role_codes"),
        get("depth"),
        get("loaded_edges"),
        get("field_counts"),
    )


def for_loader(
    patches: Patches, depth: int, edges: Tensor | None, counts: Tensor | None
) -> Patches:
    """`depth` goes into a shape, where checking it reads nothing from the device."""
    added = {"depth": torch.empty(depth, 0), "loaded_edges": edges, "field_counts": counts}
    return patches | {key: value for key, value in added.items() if value is not None}


RELOAD = "If the dataset was processed with other settings, load it with 'force_reload=True'."


@kernel
def new_header(
    node_ptr: Int64s, edge_ptr: Int64s, source: Int64s, target: Int64s, width: int, features: int
) -> Int64s:
    header = np.empty((len(node_ptr) - 1, TIE_BREAKERS + 1), np.int64)
    for g in range(len(header)):
        for column in range(header.shape[1]):
            header[g, column] = 0
        fingerprint = 0
        for e in range(edge_ptr[g], edge_ptr[g + 1]):
            fingerprint += edge_hash(source[e], target[e])
        header[g, NODES] = node_ptr[g + 1] - node_ptr[g]
        header[g, EDGES] = edge_ptr[g + 1] - edge_ptr[g]
        header[g, FIELDS] = num_fields(header[g, NODES], width)
        header[g, FEATURES], header[g, FINGERPRINT] = features, fingerprint
    return header


def pack(
    structure: Structure,
    fields: Fields,
    width: int = EVERY_NODE,
    features: int = UNUSED,
    widths: int = 0,
) -> Patches:
    """`features` is the width of `x`, if the labels used it, and `widths` a `widths_hash`."""
    header = new_header(*structure[:4], width, features)
    header[:, TIE_BREAKERS] = widths
    # Tensors without columns cost no memory, and put the counts where shape checks can see them.
    arrays = {
        "slots": fields.slots,
        HEADER: header,
        "edges": np.empty((len(structure.source), 0), np.int32),
    }
    if width != EVERY_NODE:
        arrays["nodes"] = np.empty((structure.node_ptr[-1], 0), np.int32)
    for name, table in zip(Fields._fields[1:], fields[1:], strict=True):
        if table is None:
            continue
        rows, counts = table
        arrays[name], header[:, _COUNTED_BY[name]] = rows, counts
        if structure.edge_ids is not None and name in _NAME_EDGES:
            offsets = np.repeat(structure.edge_ptr[:-1], counts)
            rows[:, EDGE] = structure.edge_ids[rows[:, EDGE] + offsets] - offsets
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


def offsets(patches: Patches, counted: int, rows: int, num_rows: int) -> Tensor:
    """For each row of the table that the column `rows` counts: `counted` in the earlier graphs."""
    header = header_of(patches)
    return sums_before(header[:, counted], header[:, rows], num_rows)


def graph_of_node(patches: Patches) -> Tensor:
    sizes = header_of(patches)[:, NODES]
    return sums_before(torch.ones_like(sizes), sizes, num_nodes_of(patches))


def padded_index(patches: Patches) -> Tensor:
    """`patch_index` plus 1, as int32: an index into a tensor whose first row is for dummies."""
    slots = patches["slots"]
    first_node = (offsets(patches, NODES, FIELDS, slots.size(0)) + 1).to(slots.dtype)
    return node_in(slots).add_(first_node.unsqueeze(1)).bitwise_and_(real_mask(slots))


def patch_index(patches: Patches) -> Tensor:
    """The node in each slot, or -1 for a dummy, with shape `[fields, k]`."""
    return padded_index(check_format(patches)).long() - 1


def patch_mask(patches: Patches) -> Tensor:
    """True for the slots that hold a real node, with shape `[fields, k]`."""
    return check_format(patches)["slots"] != DUMMY


def patch_hops(patches: Patches) -> Tensor:
    """Each slot's distance from the root, or -1 for a dummy, with shape `[fields, k]`."""
    slots = check_format(patches)["slots"]
    return starts_hop(slots).cumsum(1).masked_fill(slots == DUMMY, -1)


def link_edges(patches: Patches) -> Tensor:
    """For each edge inside each field: its column in `edge_index`."""
    links = patches["links"]
    return offsets(patches, EDGES, LINKS, links.size(0)) + links[:, EDGE]


def tie_link_edges(patches: Patches) -> Tensor:
    """The same for each edge between a root and its split group."""
    links = patches["tie_links"]
    return offsets(patches, EDGES, TIE_LINKS, links.size(0)) + links[:, EDGE]


def link_slots(patches: Patches) -> tuple[Tensor, Tensor]:
    """For each edge inside each field: its source's and target's place in a flat `[fields, k]`."""
    if "links" not in patches:
        raise ValueError(f"These fields hold no edges. Use PatchySAN(edges=True). {RELOAD}")
    links, k = patches["links"], patches["slots"].size(1)
    source = offsets(patches, FIELDS, LINKS, links.size(0)) * k + links[:, SOURCE_PLACE]
    return source, source + (links[:, TARGET_SLOT] - links[:, SOURCE_PLACE] % k)


def link_entries(patches: Patches) -> Tensor:
    """For each edge inside each field: its place in a flat `[fields, k, k]`."""
    return link_slots(patches)[0] * patches["slots"].size(1) + patches["links"][:, TARGET_SLOT]
