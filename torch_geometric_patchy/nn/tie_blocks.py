"""Shared ties in the edge tensor: each block that two tie groups span holds its mean.

The rows and columns of a split group are empty here. `EdgeBranch` adds its edges to the root.
"""

from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor

from ..fields.runtime.arrays import Int64s
from ..fields.runtime.jit import kernel
from ..patches.eager import as_array
from ..patches.ties import Ties
from .ops import suits_kernel


class Blocks(NamedTuple):
    """For each slot, as `[fields, k]`: the first slot of its group, and how many slots that has.

    A slot that ties with no other is a group of 1. One of a split group has the size 0.
    """

    first: Tensor
    size: Tensor


def blocks_of(ties: Ties, num_fields: int, k: int) -> Blocks:
    slots = torch.arange(k, device=ties.place.device).repeat(num_fields)
    slot = ties.place % k
    first = ties.sizes.scatter_reduce(0, ties.group, slot, "amin", include_self=False)
    first = first.index_select(0, ties.group).where(ties.group > 0, slot)
    size = ties.sizes.index_select(0, ties.group) * ~ties.is_split
    return Blocks(
        slots.scatter(0, ties.place, first).view(num_fields, k),
        torch.ones_like(slots).scatter_(0, ties.place, size).view(num_fields, k),
    )


def block_means(cells: Tensor, blocks: Blocks) -> Tensor:
    """`cells` has a row for each entry of a flat `[fields, k, k]`, and may be overwritten."""
    if suits_kernel(cells):
        return _BlockMeans.apply(cells, *blocks)
    first, size = blocks
    share = (size > 0).to(cells.dtype) / size.clamp(min=1)
    mean = (first.unsqueeze(2) == first.unsqueeze(1)) * share.unsqueeze(2)
    by_field = cells.view(*mean.shape, cells.size(1))
    return torch.einsum("fia,fabd,fjb->fijd", mean, by_field, mean).reshape(cells.shape)


class _BlockMeans(torch.autograd.Function):
    """In place, and only where slots tie, which in a molecule is a few of them."""

    @staticmethod
    def forward(ctx: Any, cells: Tensor, first: Tensor, size: Tensor) -> Tensor:
        ctx.mark_dirty(cells)
        ctx.save_for_backward(first, size)
        (num_fields, k), width, array = size.shape, cells.size(1), cells.detach().numpy()
        _average_groups(array.reshape(num_fields, 1, k, k * width), as_array(size))
        _average_groups(array.reshape(num_fields, k, k, width), as_array(size))
        return cells

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        # Taking these means is a symmetric map, and so its own gradient.
        own = grad.clone(memory_format=torch.contiguous_format)
        return block_means(own, Blocks(*ctx.saved_tensors)), None, None


@kernel
def _average_groups(values: NDArray[Any], sizes: Int64s) -> None:
    """Along the third axis of `values`, which runs over the slots."""
    num_fields, num_rows, k, width = values.shape
    for f in range(num_fields):
        start = 0
        while start < k:
            size = sizes[f, start]
            stop = min(k, start + max(size, 1))
            for row in range(num_rows if size != 1 else 0):
                for c in range(width):
                    total = 0.0
                    for slot in range(start, stop):
                        total += values[f, row, slot, c]
                    for slot in range(start, stop):
                        values[f, row, slot, c] = total / size if size else 0
            start = stop


class LinkBlocks:
    """The same means, as a list of the cells that each link reaches. For eager mode."""

    def __init__(self, source: Tensor, target: Tensor, blocks: Blocks) -> None:
        self.source, self.target, self.blocks = source, target, blocks
        self.columns = blocks.size.flatten().index_select(0, target)
        self.counts = blocks.size.flatten().index_select(0, source) * self.columns

    def cells(self) -> tuple[Tensor, Tensor, Tensor]:
        """For each such cell: the link, its place in a flat `[fields, k, k]`, and 1 / its share."""
        (num_fields, k), first = self.blocks.first.shape, self.blocks.first
        rows = (torch.arange(num_fields).unsqueeze(1) * k + first).flatten() * k
        corner = rows.index_select(0, self.source) + first.flatten().index_select(0, self.target)
        link = torch.repeat_interleave(self.counts)
        step = torch.arange(len(link)) - (self.counts.cumsum(0) - self.counts).index_select(0, link)
        columns = self.columns.index_select(0, link)
        entry = corner.index_select(0, link) + step + step // columns * (k - columns)
        return link, entry, self.counts.index_select(0, link)
