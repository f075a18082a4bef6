"""The two sparse products that layers spend their time in.

Each is one line of torch, which is what runs on a GPU and under `torch.compile`. On the CPU that
line is bound by memory, so eager mode never builds its large intermediate tensor there.
"""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..fields.runtime.jit import kernel
from ..patches.eager import as_array, is_eager_cpu
from ..patches.gather import select_slots, sum_rows

_CHUNK_BYTES, _ROUND_ROWS = 1 << 22, 128
_MIN_ONEDNN_SIZE = 4096
_HAS_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)


def weight_of(module: Any) -> Tensor:
    """The weight of a `Linear` or an `Embedding` that is read and not called.

    `spectral_norm`, `weight_norm` and pruning keep it as a plain attribute, which a hook computes
    anew at each call.
    """
    if "weight" in module.__dict__:
        like = next(module.parameters())
        is_embedding = isinstance(module, torch.nn.Embedding)
        module(like.new_empty(0, module.weight.size(1), dtype=torch.long if is_embedding else None))
    return module.weight


def suits_kernel(x: Tensor) -> bool:
    return is_eager_cpu(x) and x.dtype in (torch.float32, torch.float64)


@kernel
def _add_rows(
    out: NDArray[Any],
    target: NDArray[Any],
    x: NDArray[Any],
    source: NDArray[Any] | None,
    scale: NDArray[Any] | None,
) -> None:
    for e in range(len(target)):
        row = e if source is None else source[e]
        if not (0 <= target[e] < len(out) and 0 <= row < len(x)):
            raise IndexError("A node id is out of range")
        into, values = out[target[e]], x[row]
        for c in range(len(into)):
            into[c] += values[c] if scale is None else scale[e] * values[c]


def neighbor_sum(
    x: Tensor, source: Tensor, target: Tensor, scale: Tensor | None = None, size: int | None = None
) -> Tensor:
    """Row `v` is the sum of `x[u]`, times `scale`, over the edges from `u` to `v`.

    There are `size` rows, by default as many as in `x`.
    """
    size = x.size(0) if size is None else size
    if suits_kernel(x) and not (scale is not None and scale.requires_grad):
        return _NeighborSum.apply(x, source, target, scale, size)
    messages = x.index_select(0, source)
    messages = messages if scale is None else messages * scale.to(x.dtype).unsqueeze(1)
    return sum_rows(messages, target, size)


class _NeighborSum(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, source: Tensor, target: Tensor, scale: Tensor | None, size: int
    ) -> Tensor:
        ctx.save_for_backward(source, target, scale)
        ctx.num_inputs, out = len(x), x.new_zeros(size, x.size(1))
        _add_rows(
            out.numpy(),
            as_array(target),
            as_array(x),
            as_array(source),
            None if scale is None else as_array(scale),
        )
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        source, target, scale = ctx.saved_tensors
        return neighbor_sum(grad, target, source, scale, ctx.num_inputs), None, None, None, None


def slot_product(x: Tensor, index: Tensor, weight: Tensor) -> Tensor:
    """The rows of `x` at a `padded_index`, side by side, times a `[out, k * in]` weight."""
    if suits_kernel(x) and x.dtype == weight.dtype and not torch.is_autocast_enabled("cpu"):
        return _ChunkedProduct.apply(x, index, weight)
    return _plain_product(x, index, weight)


def _plain_product(x: Tensor, index: Tensor, weight: Tensor) -> Tensor:
    return functional.linear(select_slots(x, index).flatten(1), weight)


def _linear(rows: Tensor, weight: Tensor) -> Tensor:
    """`rows @ weight.T`. On AMD processors oneDNN is twice as fast as the MKL behind `torch.mm`."""
    if (
        _HAS_ONEDNN
        and torch.backends.mkldnn.enabled
        and rows.dtype == torch.float32
        and rows.numel() >= _MIN_ONEDNN_SIZE
    ):
        return torch.ops.mkldnn._linear_pointwise(rows, weight, None, "none", [], "")
    return rows @ weight.t()


def _chunks(rows: Tensor, weight: Tensor) -> list[Tensor]:
    """Parts that fit the cache once gathered. oneDNN compiles each shape, so sizes are round."""
    size = _CHUNK_BYTES * torch.get_num_threads() // (weight.size(1) * weight.itemsize)
    *parts, last = rows.split(max(2, size // _ROUND_ROWS) * _ROUND_ROWS)
    missing = -len(last) % _ROUND_ROWS if len(rows) > _ROUND_ROWS else 0
    return [*parts, functional.pad(last, (0, 0, 0, missing))]


def _gather(padded: Tensor, index: Tensor) -> Tensor:
    return padded.index_select(0, index.flatten()).view(len(index), index.size(1) * padded.size(1))


class _ChunkedProduct(torch.autograd.Function):
    """Gathers a chunk of fields at a time, and keeps only the last for the backward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor, weight: Tensor) -> Tensor:
        padded = functional.pad(x, (0, 0, 1, 0))
        parts = []
        for chunk in _chunks(index, weight):
            gathered = _gather(padded, chunk)
            parts.append(_linear(gathered, weight))
        ctx.save_for_backward(x, index, weight, gathered)
        parts[-1] = parts[-1][: len(index) - sum(map(len, parts[:-1]))]
        return torch.cat(parts)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, index, weight, last_gathered = ctx.saved_tensors
        if torch.is_grad_enabled() or not is_eager_cpu(grad):
            pull_back = torch.func.vjp(lambda x, w: _plain_product(x, index, w), x, weight)[1]
            grad_x, grad_weight = pull_back(grad)
            return grad_x, None, grad_weight
        needs_x, _, needs_weight = ctx.needs_input_grad
        chunks = _chunks(index, weight)
        padded = functional.pad(x, (0, 0, 1, 0)) if len(chunks) > 1 else x
        grad_padded, grad_weight = x.new_zeros(len(x) + 1, x.size(1)), torch.zeros_like(weight)
        with torch.autocast("cpu", enabled=False):
            for chunk, above in zip(chunks, _chunks(grad, weight), strict=True):
                if needs_weight:
                    gathered = last_gathered if chunk is chunks[-1] else _gather(padded, chunk)
                    grad_weight += _linear(above.t(), gathered.t())
                if needs_x:
                    spread = _linear(above, weight.t()).view(chunk.numel(), x.size(1))
                    _add_rows(
                        grad_padded.numpy(), as_array(chunk.flatten()), spread.numpy(), None, None
                    )
        return grad_padded[1:], None, grad_weight
