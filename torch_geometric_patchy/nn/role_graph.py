"""A graph as `RoleConv` reads it. None of this depends on weights, so layers can share it."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch_geometric.typing import Adj

from ..fields.roles.codes import HOP, mask_of, part_of, role_tests
from ..patches.checks import check_edge_rows, check_edges, plain_edges
from ..patches.format import Patches
from ..patches.roles import Roles, found_roles, stored_roles
from ..pyg.structure import is_adjacency_matrix
from .edge_weights import as_weights, degree_scale, member_weights
from .encoder import as_edge_features

_TESTS = torch.tensor(role_tests(), dtype=torch.int32, device="cpu").t().contiguous()
NUM_TESTS, _IS_FAR = _TESTS.size(1), role_tests().index((mask_of(HOP), 2 << HOP[0]))
# Unbounded weights by role would grow to undo the weight decay on the features, and overfit.
_NEAR_BOUND, _FAR_BOUND = 1.2, 0.2


class RoleInputs(NamedTuple):
    """For each role: its answers to the tests, its least weight, and twice its start."""

    answers: Tensor
    lowest: Tensor
    doubled_start: Tensor


class RoleGraph(NamedTuple):
    """`members` and `edges` are as `role_sum` takes them. Each edge has a role of its own."""

    patches: Patches | None
    roles: RoleInputs
    members: Tensor
    scale: Tensor
    member_weight: Tensor | None
    edges: Tensor
    edge_attr: Tensor | None
    edge_weight: Tensor | None


def role_inputs(codes: Tensor, dtype: torch.dtype) -> RoleInputs:
    masks, thresholds = _TESTS.to(codes.device, non_blocking=True)
    answers = (codes.unsqueeze(1) & masks >= thresholds).to(dtype)
    is_near = 1 - answers[:, _IS_FAR : _IS_FAR + 1].to(torch.promote_types(dtype, torch.float32))
    lowest = is_near * (_FAR_BOUND - _NEAR_BOUND) - _FAR_BOUND
    return RoleInputs(answers, lowest, is_near * (2 * math.atanh(1 / _NEAR_BOUND)))


def read_role_graph(
    num_nodes: int,
    edge_index: Adj | None,
    patches: Patches | None,
    edge_attr: Tensor | None,
    weight: Tensor | None,
    k: int,
    edge_dim: int | None,
    dtype: torch.dtype,
) -> RoleGraph:
    if edge_index is not None and is_adjacency_matrix(edge_index):
        edge_index, edge_attr, weight = _with_values(edge_index, edge_attr, weight)
    edge_attr = as_edge_features(edge_attr, edge_dim)
    if patches is not None:
        edge_index, roles = check_edges(edge_index, patches), stored_roles(patches, k)
    elif edge_index is not None:
        edge_index, _ = plain_edges(edge_index)
        roles = found_roles(edge_index, num_nodes, k)
    else:
        raise ValueError("'edge_index' is None, so 'patches' with stored roles are needed")
    if edge_index is None:
        edge_index = _edges_of(roles, edge_attr, weight)

    wide, by_member, edges = torch.promote_types(dtype, torch.float32), None, roles.members
    if edge_attr is not None:
        check_edge_rows("edge_attr", edge_attr, edge_index.size(1))
        edges = _as_members(edge_index)
    if weight is not None:
        weight = as_weights(weight, edge_index.size(1)).to(wide)
        by_member = member_weights(roles.members, edge_index, weight, num_nodes)
    scale, inputs = (
        degree_scale(edge_index, weight, num_nodes, wide),
        role_inputs(roles.codes, dtype),
    )
    return RoleGraph(patches, inputs, roles.members, scale, by_member, edges, edge_attr, weight)


def _with_values(
    adj_t: Adj, edge_attr: Tensor | None, edge_weight: Tensor | None
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """A sparse matrix's values are weights if they are numbers, and features if they are rows."""
    edge_index, values = plain_edges(adj_t)
    if values is None:
        return edge_index, edge_attr, edge_weight
    if values.dim() == 1:
        return edge_index, edge_attr, values if edge_weight is None else values * edge_weight
    if edge_attr is not None:
        raise ValueError("Both the values of the sparse matrix and 'edge_attr' are edge features")
    return edge_index, values, edge_weight


def _as_members(edge_index: Tensor) -> Tensor:
    source, target = edge_index.int()
    ids = torch.arange(source.size(0), dtype=source.dtype, device=source.device)
    return torch.stack([target, source, ids], 1)


def _edges_of(roles: Roles, edge_attr: Tensor | None, edge_weight: Tensor | None) -> Tensor:
    """Edges with the right degrees: the members that are not neighbors become self-loops."""
    if edge_attr is not None or edge_weight is not None:
        raise ValueError("'edge_attr' and 'edge_weight' need 'edge_index', but it is None")
    root, node, role = roles.members.long().unbind(1)
    return torch.stack(
        [node.where(part_of(roles.codes, HOP).index_select(0, role) == 1, root), root]
    )
