"""The types of arrays, and tables in which each graph has its own number of rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]


class Ragged(NamedTuple):
    """Graph `g` has `counts[g]` of the rows, which follow each other graph by graph."""

    rows: Int32s
    counts: Int64s


def trimmed(room: Int32s, counts: Int64s, total: int) -> Ragged:
    """Give back the part of a generous allocation that a kernel never touched."""
    room.resize((total, *room.shape[1:]), refcheck=False)
    return Ragged(room, counts)


def join_ragged(parts: Sequence[Ragged]) -> Ragged:
    return Ragged(*map(np.concatenate, zip(*parts, strict=True)))
