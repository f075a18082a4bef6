"""The roles of a batch: read from stored fields, or found from the edges once for all layers."""

import threading
import weakref
from collections import OrderedDict
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..fields.builder import check_size
from ..fields.roles.search import NODE, ROLE, ROOT, find_roles, number_codes
from ..fields.runtime.arrays import Int32s, Int64s
from ..fields.runtime.jit import kernel
from ..fields.selection import EVERY_NODE
from ..pyg.structure import check_node_ids
from .eager import as_array, is_eager, is_eager_cpu
from .format import (
    FINGERPRINT,
    NODES,
    RELOAD,
    ROLE_CODES,
    ROLES,
    UNUSED,
    Patches,
    new_header,
    offsets,
    unpack,
)

# Enough graphs for both directions of several edge types. Large ones leave with their edges.
_REMEMBERED_GRAPHS, _LARGE_BYTES = 16, 1 << 22


class Roles(NamedTuple):
    """`members` has a row (root, node, role) for each member of each field, in the batch's ids.

    A role is an index into `codes`.
    """

    members: Tensor
    codes: Tensor


def stored_roles(patches: Patches, k: int) -> Roles:
    stored = unpack(patches)
    if stored.roles is None:
        raise ValueError(
            f"These fields hold no roles. Use PatchySAN(k={k}, roles=True), or leave out 'patches' "
            f"and the layer finds them itself. {RELOAD}"
        )
    members, codes, header = stored.roles, stored.role_codes, stored.header
    if not is_eager_cpu(members):
        nodes, roles = (
            offsets(patches, column, ROLES, members.size(0)) for column in (NODES, ROLE_CODES)
        )
        return Roles(members + torch.stack([nodes, nodes, roles], 1), codes)
    if len(header) == 1:
        return Roles(members, codes)
    # Graphs have most roles in common, so the layer has far fewer weights to compute.
    merged, distinct = torch.empty(members.shape, dtype=torch.int32), np.empty(len(codes), np.int32)
    count = _merge(
        as_array(header), as_array(members), np.array(codes.numpy()), merged.numpy(), distinct
    )
    return Roles(merged, torch.from_numpy(distinct[:count]))


@kernel
def _merge(header: Int64s, members: Int32s, codes: Int32s, merged: Int32s, distinct: Int32s) -> int:
    count = number_codes(codes, 0, 1, distinct)
    start = first_node = first_code = 0
    for g in range(len(header)):
        if not 0 <= header[g, ROLES] <= len(members) - start:
            raise ValueError("The stored roles are damaged")
        for row in range(start, start + header[g, ROLES]):
            if not 0 <= members[row, ROLE] + first_code < len(codes):
                raise ValueError("The stored roles are damaged")
            merged[row, ROOT] = members[row, ROOT] + first_node
            merged[row, NODE] = members[row, NODE] + first_node
            merged[row, ROLE] = codes[members[row, ROLE] + first_code]
        start += header[g, ROLES]
        first_node += header[g, NODES]
        first_code += header[g, ROLE_CODES]
    return count


def found_roles(edge_index: Tensor, num_nodes: int, k: int) -> Roles:
    find = _remembered_roles if is_eager(edge_index) else _find_roles_op
    return Roles(*find(edge_index, num_nodes, k))


_remembered: OrderedDict[tuple[object, ...], Roles] = OrderedDict()
_lock = threading.RLock()


def forget_roles() -> None:
    with _lock:
        _remembered.clear()


def _forget(key: tuple[object, ...]) -> None:
    with _lock:
        _remembered.pop(key, None)


def _remembered_roles(edge_index: Tensor, num_nodes: int, k: int) -> Roles:
    """The key is a hash of the edges, since a tensor's version misses changes through NumPy."""
    edges = as_array(edge_index, np.int64)
    check_size(num_nodes, num_nodes, edges.shape[1], k)
    check_node_ids(edges, num_nodes)
    graph = np.array([0, num_nodes]), np.array([0, edges.shape[1]]), edges[0], edges[1]
    key = (
        new_header(*graph, EVERY_NODE, UNUSED)[0, FINGERPRINT],
        edges.shape,
        num_nodes,
        k,
        edge_index.device,
    )
    with _lock:
        if (roles := _remembered.get(key)) is not None:
            _remembered.move_to_end(key)
            return roles
    # A later pass that trains could not use tensors made in inference mode.
    with torch.inference_mode(False):
        roles = Roles(
            *(torch.from_numpy(t.rows).to(edge_index.device) for t in find_roles(*graph, k))
        )
    with _lock:
        _remembered[key] = roles
        if len(_remembered) > _REMEMBERED_GRAPHS:
            _remembered.popitem(last=False)
    if roles.members.nbytes > _LARGE_BYTES:
        weakref.finalize(edge_index, _forget, key)
    return roles


@torch.library.custom_op("torch_geometric_patchy::find_roles", mutates_args=())
def _find_roles_op(edge_index: Tensor, num_nodes: int, k: int) -> tuple[Tensor, Tensor]:
    """Opaque to `torch.compile`, `torch.export` and `torch.func`, which may reuse its memory."""
    members, codes = _remembered_roles(edge_index, num_nodes, k)
    return members.clone(), codes.clone()


@_find_roles_op.register_fake
def _shapes_of_roles(edge_index: Tensor, num_nodes: int, k: int) -> tuple[Tensor, Tensor]:
    new_size = torch.library.get_ctx().new_dynamic_size
    return (
        edge_index.new_empty(new_size(), 3, dtype=torch.int32),
        edge_index.new_empty(new_size(), dtype=torch.int32),
    )
