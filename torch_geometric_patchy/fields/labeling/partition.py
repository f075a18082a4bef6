"""An ordered partition of items into cells. A split puts its parts where the cell stood."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Int32s, Int64s
from ..runtime.jit import allocating, in_place, optimized_by_caller
from ..runtime.memory import empty, prefetch
from ..runtime.sorting import ITEM, rank_by_rows, sort_entries

_ITEM = np.dtype([("place", np.int32), ("cell", np.int32), ("hits", np.int32)], align=True)
_CELL = np.dtype([("start", np.int32), ("stop", np.int32), ("marked", np.int32)], align=True)
NUM_ITEMS, NUM_CELLS, NUM_CUTS = 0, 1, 2


class Partition(NamedTuple):
    """Cell `c` holds the items `order[cells[c].start : cells[c].stop]`.

    `cuts` are the boundaries made since refinement last looked, as sort entries. `counts` is
    indexed by `NUM_ITEMS`, `NUM_CELLS` and `NUM_CUTS`. `hits` and `marked` are zero between calls.
    """

    order: Int32s
    items: NDArray[Any]
    cells: NDArray[Any]
    cuts: Int64s
    entries: Int64s
    counts: Int32s


@in_place
def reset(partition: Partition, size: int) -> None:
    """Put `size` items, at least one, in a single cell."""
    for i in range(size):
        partition.order[i] = i
        item = partition.items[i]
        item.place, item.cell, item.hits = i, 0, 0
    cell = partition.cells[0]
    cell.start, cell.stop, cell.marked = 0, size, 0
    counts = partition.counts
    counts[NUM_ITEMS], counts[NUM_CELLS], counts[NUM_CUTS] = size, 1, 0


@allocating
def new_partition(size: int) -> Partition:
    partition = Partition(
        empty(size, np.int32),
        empty(size, _ITEM),
        empty(size, _CELL),
        empty(size, np.int64),
        empty(size, np.int64),
        empty(3, np.int32),
    )
    reset(partition, size)
    return partition


@in_place
def is_discrete(partition: Partition) -> bool:
    return partition.counts[NUM_CELLS] == partition.counts[NUM_ITEMS]


@in_place
def rank_of(partition: Partition, item: int) -> int:
    """How many items stand in earlier cells."""
    return partition.cells[partition.items[item].cell].start


@in_place
def is_tied(partition: Partition, item: int) -> bool:
    cell = partition.cells[partition.items[item].cell]
    return cell.stop - cell.start > 1


@in_place
def split_by_entries(partition: Partition, cell_id: int, count: int, step: int) -> None:
    """Move each run of equal keys in the sorted `entries[:count]` to a cell of its own.

    Their items fill the front of the cell (`step` 1) or its back (`step` -1). The rest of the cell
    is not visited, which keeps refinement from going quadratic.
    """
    order, items, cells, cuts, entries, counts = partition
    cell = cells[cell_id]
    size = cell.stop - cell.start
    edge = cell.start if step > 0 else cell.stop - 1
    run = 0
    for i in range(count):
        item = entries[i] & ITEM
        place = edge + step * i
        order[place] = item
        items[item].place = place
        if i + 1 < size and (i + 1 == count or entries[i + 1] >> 32 != entries[i] >> 32):
            part = cells[counts[NUM_CELLS]]
            if step > 0:
                cut = place + 1
                part.start, part.stop, cell.start = cell.start, cut, cut
            else:
                cut = place
                part.start, part.stop, cell.stop = cut, cell.stop, cut
            part.marked = 0
            for j in range(run, i + 1):
                items[entries[j] & ITEM].cell = counts[NUM_CELLS]
            run = i + 1
            cuts[counts[NUM_CUTS]] = cut << 32
            counts[NUM_CUTS] += 1
            counts[NUM_CELLS] += 1


@in_place
@optimized_by_caller
def split_by_rows(partition: Partition, rows: Int32s) -> None:
    """Split every cell by its items' rows, high rows first."""
    if rows.shape[1] == 0:
        return
    for cell_id in range(partition.counts[NUM_CELLS]):
        cell = partition.cells[cell_id]
        size = cell.stop - cell.start
        if size > 1:
            for i in range(size):
                partition.entries[i] = partition.order[cell.start + i]
            rank_by_rows(partition.entries, size, rows)
            split_by_entries(partition, cell_id, size, 1)


@in_place
def split_by_hits(partition: Partition, hits: Int64s, count: int, step: int) -> None:
    """Split cells by how often their items occur in the sorted `hits[:count]`, key after key.

    Frequent items come first if `step` is 1 and last if it is -1. `hits` is used up.
    """
    order, items, cells, _, entries, _ = partition
    at = 0
    while at < count:
        key = hits[at] >> 32
        num_touched = 0
        while at < count and hits[at] >> 32 == key:
            if at + 16 < count:
                prefetch(items, hits[at + 16] & ITEM)
                soon = items[hits[at + 8] & ITEM]
                prefetch(order, soon.place)
                prefetch(cells, soon.cell)
            hit = hits[at] & ITEM
            at += 1
            item = items[hit]
            item.hits += 1
            if item.hits == 1:
                cell = cells[item.cell]
                if cell.marked == 0:
                    hits[num_touched] = item.cell
                    num_touched += 1
                place = cell.start + cell.marked if step > 0 else cell.stop - 1 - cell.marked
                cell.marked += 1
                displaced = order[place]
                order[item.place], items[displaced].place = displaced, item.place
                order[place], item.place = hit, place

        for touched in range(num_touched):
            cell = cells[hits[touched]]
            marked, cell.marked = cell.marked, 0
            edge = cell.start if step > 0 else cell.stop - 1
            uneven = False
            for i in range(marked):
                member = order[edge + step * i]
                # Entries sort upward by their high half, so the most hits come first.
                entries[i] = -items[member].hits << 32 | member
                items[member].hits = 0
                uneven |= entries[i] >> 32 != entries[0] >> 32
            if uneven:
                sort_entries(entries, marked, None)
            if uneven or marked < cell.stop - cell.start:
                split_by_entries(partition, hits[touched], marked, step)
