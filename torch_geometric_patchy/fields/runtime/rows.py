"""Attribute values as rows of 32-bit words, which kernels order whatever the dtype was.

Ranks serve as words too, since the bits of a float32 ascend with it.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Int32s, Int64s

_SIGNLESS_32, _SIGNLESS_64 = 2**31 - 1, 2**63 - 1
_EXACT_IN_FLOAT32 = 2**24
_MAX_COPIED, _BLOCK_COLUMNS = 2**22, 32


def as_rows(values: NDArray[Any]) -> Int32s:
    """Encode a real matrix so that its rows keep their order and differ whenever their bits do.

    A word compares as the bits of a float32 do, so the usual features need no copy.
    """
    if (
        values.size > _MAX_COPIED
        and values.shape[1] > _BLOCK_COLUMNS
        and values.dtype != np.float32
    ):
        return _ranks_by_blocks(values)
    if values.dtype.kind == "f":
        narrow = values.itemsize <= 4
    else:
        narrow = values.size == 0 or (
            values.min() >= -_EXACT_IN_FLOAT32 and values.max() <= _EXACT_IN_FLOAT32
        )
    if narrow:
        return np.ascontiguousarray(values, np.float32).view(np.int32)

    ordered = _as_ordered(values)
    # The low half is unsigned, and both must then look like the bits of a float32.
    halves = np.stack([ordered >> 32, (ordered & 0xFFFFFFFF) - 2**31], axis=-1).astype(np.int32)
    words = halves ^ ((halves >> 31) & _SIGNLESS_32)
    return np.ascontiguousarray(words.reshape(len(values), 2 * values.shape[1]))


def _as_ordered(values: NDArray[Any]) -> Int64s:
    if values.dtype.kind != "f":
        return values.astype(np.int64)
    bits = np.ascontiguousarray(values, np.float64).view(np.int64)
    return bits ^ ((bits >> 63) & _SIGNLESS_64)  # Negative floats ascend as the rest descends.


def _as_text(ordered: Int64s) -> NDArray[np.uint64]:
    """Numbers whose bytes compare as they do: the high byte first, and the sign bit flipped."""
    return (ordered.view(np.uint64) ^ np.uint64(1 << 63)).astype(">u8", order="C")


def _ranks_by_blocks(values: NDArray[Any]) -> Int32s:
    """A wide matrix's ranks. A few columns are copied at a time, of the rows that still tie."""
    ranks, tied = np.zeros(len(values), np.int64), np.arange(len(values))
    for start in range(0, values.shape[1], _BLOCK_COLUMNS):
        block = _as_ordered(values[tied, start : start + _BLOCK_COLUMNS])
        keys = _as_text(np.column_stack([ranks[tied], block])).view(f"V{8 * block.shape[1] + 8}")
        _, group, counts = np.unique(keys.ravel(), return_inverse=True, return_counts=True)
        # A rank counts the lower rows. Of those that tied with a row, it gains the ones now lower.
        lower = (np.cumsum(counts) - counts)[group]
        ranks[tied] += lower - np.searchsorted(np.sort(ranks[tied]), ranks[tied])
        if not len(tied := tied[counts[group] > 1]):
            break
    return ranks.astype(np.int32)[:, None]


def sparse_rows(
    shape: tuple[int, int], row: Int64s, column: Int64s, values: NDArray[Any]
) -> Int32s:
    """The ranks of a sparse matrix's rows, whose nonzeros come sorted by row and column.

    Lists of (signed distance from the end, value), closed by a zero, compare as the dense rows do.
    """
    entries = np.zeros((len(row) + shape[0], 2), np.int64)
    at = np.arange(len(row)) + row
    entries[at, 0], entries[at, 1] = np.copysign(shape[1] - column, values), _as_ordered(values)
    stops = 16 * np.cumsum(np.bincount(row, minlength=shape[0]) + 1)
    text = _as_text(entries).tobytes()
    lists = [text[start:stop] for start, stop in pairwise([0, *stops.tolist()])]
    rank_of = {each: rank for rank, each in enumerate(sorted(set(lists)))}
    return np.fromiter(map(rank_of.get, lists), np.int32, len(lists))[:, None]


def join_rows(count: int, parts: list[Int32s]) -> Int32s:
    """Rows that compare by the first part, then by the second, and so on."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts, axis=1) if parts else np.empty((count, 0), np.int32)
