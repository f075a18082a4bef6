"""Sorting for kernels. Numba's own sorts take seconds to compile.

An *entry* is an int64 that holds a sort key in its high half and an item in its low half.
A *row* describes an item by 32-bit words that compare as float32 does, with every bit pattern
a value of its own (see `rows.py`).
"""

from .arrays import Int32s, Int64s
from .jit import in_place

ITEM = 0xFFFFFFFF


@in_place
def _descending(word: int) -> int:
    """Negative floats ascend as their other bits descend, so those are flipped. Then all are."""
    return ~(word ^ ((word >> 31) & 0x7FFFFFFF))


@in_place
def _compare(first: int, second: int, rows: Int32s | None) -> int:
    """Negative, zero or positive as the first entry comes before, with or after the second."""
    difference = (first >> 32) - (second >> 32)
    if rows is not None and difference == 0:
        for column in range(1, rows.shape[1]):
            a, b = rows[first & ITEM, column], rows[second & ITEM, column]
            if a != b:
                return _descending(a) - _descending(b)
    return difference


@in_place
def sort_entries(entries: Int64s, count: int, rows: Int32s | None) -> None:
    """Shellsort the first `count` entries by ascending key, then by descending row."""
    gap = 1
    while gap * 6 < count:
        gap = gap * 9 // 4 + 2
    while gap > 0:
        for i in range(gap, count):
            entry = entries[i]
            j = i
            while j >= gap and _compare(entry, entries[j - gap], rows) < 0:
                entries[j] = entries[j - gap]
                j -= gap
            entries[j] = entry
        gap = (gap - 1) * 4 // 9


@in_place
def rank_by_rows(entries: Int64s, count: int, rows: Int32s) -> None:
    """Sort bare items by descending row, and give each the rank of its row as its key."""
    for i in range(count):
        entries[i] |= _descending(rows[entries[i], 0]) << 32
    sort_entries(entries, count, rows)
    rank = 0
    for i in range(count):
        ends_run = i + 1 < count and _compare(entries[i], entries[i + 1], rows) != 0
        entries[i] = rank << 32 | entries[i] & ITEM
        rank += ends_run
