"""The sum that `RoleConv` spends its time in.

It is a few lines of torch, which run on a GPU and under `torch.compile`. In eager mode on the CPU
one loop each way does the same, without a tensor that has a row for each member of each field.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..fields.roles.search import NODE, ROLE, ROOT
from ..fields.runtime.arrays import Int32s
from ..fields.runtime.jit import in_place, kernel
from ..fields.runtime.lanes import LANES, add_to, filled, lane_sum, load
from ..patches.eager import as_array, is_eager_cpu
from ..patches.gather import sum_rows, widened
from .ops import suits_kernel
from .threads import thread_map

Floats = NDArray[Any]

_MEMBERS_WORTH_THREADS = 8_000


def role_sum(
    x: Tensor,
    table: Tensor,
    members: Tensor,
    scale: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    """Row `root` is `bias` plus the sum of `scale[root] * scale[node] * table[role] * x[node]`.

    The sum runs over the rows (root, node, role) of `members`, each times its `weight`. It is made
    in float32 or wider, and returned in that dtype. `bias` is one row, or one for each root.
    """
    x = widened(x)
    table, scale = table.to(x.dtype), scale.to(x.dtype)
    weight = None if weight is None else weight.to(x.dtype)
    if not suits_kernel(x):
        out = _plain_sum(members, scale, x, table, weight)
    elif scale.requires_grad:
        column = scale.unsqueeze(1)
        out = role_sum(x * column, table, members, torch.ones_like(scale), weight) * column
    elif missing := -x.size(1) % LANES:
        x, table = (functional.pad(matrix, (0, missing)) for matrix in (x, table))
        out = role_sum(x, table, members, scale, weight)[:, :-missing]
    else:
        # Without gradients, passing through autograd would double the time on one small graph.
        run = _RoleSum.apply if torch.is_grad_enabled() else _fused_sum
        return run(members, scale, x, table, weight, bias)
    return out.contiguous() if bias is None else out + bias


def _plain_sum(
    members: Tensor, scale: Tensor, x: Tensor, table: Tensor, weight: Tensor | None = None
) -> Tensor:
    root, node, role = members.long().unbind(1)
    scale = scale.unsqueeze(1)
    messages = (x * scale).index_select(0, node) * table.index_select(0, role)
    messages = messages if weight is None else messages * weight.unsqueeze(1)
    return sum_rows(messages, root, x.size(0)) * scale


def _fused_sum(*inputs: Any) -> Tensor:
    x, bias = inputs[2], inputs[-1]
    out = x.new_zeros(x.shape) if bias is None else x.new_empty(x.shape).copy_(bias)
    arrays = [*_as_arrays(inputs[:-1]), out.numpy()]
    _by_columns(arrays, lambda column: _forward(column, *arrays))
    return out


class _RoleSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        ctx.save_for_backward(*inputs[:-1])
        ctx.bias_shape = None if inputs[-1] is None else inputs[-1].shape
        return _fused_sum(*inputs)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        members, scale, x, table, weight = inputs = ctx.saved_tensors
        grad_bias = grad.sum_to_size(ctx.bias_shape) if ctx.needs_input_grad[5] else None
        if torch.is_grad_enabled() or not is_eager_cpu(grad):
            learned = (x, table) if weight is None else (x, table, weight)
            pull_back = torch.func.vjp(lambda *each: _plain_sum(members, scale, *each), *learned)[1]
            return None, None, *(*pull_back(grad), None)[:3], grad_bias
        grad_x, grad_table = x.new_zeros(x.shape), table.new_zeros(table.shape)
        arrays = _as_arrays((*inputs, grad, grad_x, grad_table))

        def run(column: int) -> Floats | None:
            part = np.empty(len(members), arrays[2].dtype) if ctx.needs_input_grad[4] else None
            _backward(column, *arrays, part)  # type: ignore[call-arg]
            return part

        parts = _by_columns(arrays, run)
        grad_weight = torch.from_numpy(sum(parts)) if ctx.needs_input_grad[4] else None
        return None, None, grad_x, grad_table, grad_weight, grad_bias


def _as_arrays(tensors: tuple[Tensor | None, ...]) -> Any:
    return [None if tensor is None else as_array(tensor) for tensor in tensors]


def _by_columns(arrays: list[Any], run: Callable[[int], Any]) -> list[Any]:
    """Channels never meet, so threads that each take their own give the same result as one."""
    members, _, x = arrays[:3]
    columns = range(0, x.shape[1], LANES)
    return list((map if len(members) < _MEMBERS_WORTH_THREADS else thread_map)(run, columns))


@in_place
def _checked(index: int, size: int) -> int:
    if np.uintp(index) >= np.uintp(size):
        raise IndexError("A node id or a role is out of range")
    return index


@kernel
def _forward(
    column: int,
    members: Int32s,
    scale: Floats,
    x: Floats,
    table: Floats,
    weight: Floats | None,
    out: Floats,
) -> None:
    (num_nodes, width), flat = x.shape, members.reshape(-1)
    at = 0
    while at < len(flat):
        root, total = _checked(flat[at + ROOT], num_nodes), filled(x, 0)
        while at < len(flat) and flat[at + ROOT] == root:
            node, role = _checked(flat[at + NODE], num_nodes), _checked(flat[at + ROLE], len(table))
            factor = filled(x, scale[node] if weight is None else scale[node] * weight[at // 3])
            features = load(x, node * width + column) * factor
            total = total + features * load(table, role * width + column)
            at += 3
        add_to(out, root * width + column, total * filled(x, scale[root]))


@kernel
def _backward(
    column: int,
    members: Int32s,
    scale: Floats,
    x: Floats,
    table: Floats,
    weight: Floats | None,
    grad: Floats,
    grad_x: Floats,
    grad_table: Floats,
    grad_weight: Floats | None,
) -> None:
    (num_nodes, width), flat = x.shape, members.reshape(-1)
    at = 0
    while at < len(flat):
        root = _checked(flat[at + ROOT], num_nodes)
        at_root = load(grad, root * width + column) * filled(x, scale[root])
        while at < len(flat) and flat[at + ROOT] == root:
            node, role = _checked(flat[at + NODE], num_nodes), _checked(flat[at + ROLE], len(table))
            above = at_root * filled(x, scale[node])
            features, weights = load(x, node * width + column), load(table, role * width + column)
            if grad_weight is not None:
                grad_weight[at // 3] = lane_sum(above * features * weights)
            if weight is not None:
                above = above * filled(x, weight[at // 3])
            add_to(grad_x, node * width + column, above * weights)
            add_to(grad_table, role * width + column, above * features)
            at += 3
