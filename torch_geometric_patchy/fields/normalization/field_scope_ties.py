"""The table of `tie_groups.py` for `scope="field"`.

The second labeling sees only the nodes that survive the cut. If the cut split a tie, its ranks
depend on that choice, so in such a field each whole hop is one group.
"""

import numpy as np
from numpy.typing import NDArray

from ..assembly.neighborhoods import Neighborhoods
from ..runtime.arrays import Int32s, Int64s, Ragged
from .tie_groups import FLAG_BITS, IS_SPLIT, LEFT_OUT, PLACE, STARTS_GROUP


def tied_slots(
    sets: Neighborhoods,
    ranks: Int32s,
    positions: Int64s,
    is_split: NDArray[np.bool_],
    first_places: Int64s,
    offsets: Int64s,
) -> Int64s:
    """The rows for the nodes that have a slot. Their places count through all graphs."""
    owners = sets.owners()
    by_slot = np.empty_like(positions)
    by_slot[sets.ptr[owners] + positions] = np.arange(len(positions))
    nodes, ranks = sets.nodes[by_slot], np.where(is_split[owners], 0, ranks[by_slot])
    starts = (sets.hops == 0) | (np.diff(sets.hops, prepend=0) | np.diff(ranks, prepend=0) != 0)
    in_split_group = is_split[owners] & (sets.hops == sets.hops[sets.ptr[1:] - 1][owners])
    members = (nodes - offsets[nodes]) << FLAG_BITS | STARTS_GROUP * starts
    members |= IS_SPLIT * in_split_group
    members[in_split_group & (sets.hops > 1)] = LEFT_OUT
    is_tied = in_split_group | ~starts | ~np.append(starts[1:], True)
    return np.stack([first_places[owners] + sets.positions(), members], axis=1)[is_tied]


def dropped_members(
    uncut: Neighborhoods, is_split: NDArray[np.bool_], fields: Int64s, k: int, offsets: Int64s
) -> Int64s:
    """The rows for the neighbors that a split field has lost."""
    owners = uncut.owners()
    dropped = is_split[owners] & (uncut.hops == 1) & (uncut.positions() >= k)
    nodes, last_places = uncut.nodes[dropped], (fields[owners[dropped]] + 1) * k - 1
    return np.stack([last_places, (nodes - offsets[nodes]) << FLAG_BITS | IS_SPLIT], axis=1)


def by_graph(rows: Int64s, place_ptr: Int64s) -> Ragged:
    """Sort the rows, and count each one's place from the start of its own graph."""
    rows = rows[np.argsort(rows[:, PLACE], kind="stable")]
    counts = np.diff(np.searchsorted(rows[:, PLACE], place_ptr))
    rows[:, PLACE] -= np.repeat(place_ptr[:-1], counts)
    return Ragged(rows.astype(np.int32), counts)
