"""Attribute values as rows of 32-bit words, which kernels order whatever the dtype was."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Int32s

_SIGNLESS_32, _SIGNLESS_64 = 2**31 - 1, 2**63 - 1
_EXACT_IN_FLOAT32 = 2**24


def as_rows(values: NDArray[Any]) -> Int32s:
    """Encode a real matrix so that its rows keep their order and differ whenever their bits do.

    A word compares as the bits of a float32 do, so the usual features need no copy.
    """
    if values.dtype.kind == "f":
        narrow = values.itemsize <= 4
    else:
        narrow = values.size == 0 or (
            values.min() >= -_EXACT_IN_FLOAT32 and values.max() <= _EXACT_IN_FLOAT32
        )
    if narrow:
        return np.ascontiguousarray(values, np.float32).view(np.int32)

    if values.dtype.kind == "f":
        bits = np.ascontiguousarray(values, np.float64).view(np.int64)
        # Negative floats ascend as their other bits descend.
        ordered = bits ^ ((bits >> 63) & _SIGNLESS_64)
    else:
        ordered = values.astype(np.int64)
    # The low half is unsigned, and both must then look like the bits of a float32.
    halves = np.stack([ordered >> 32, (ordered & 0xFFFFFFFF) - 2**31], axis=-1).astype(np.int32)
    words = halves ^ ((halves >> 31) & _SIGNLESS_32)
    return np.ascontiguousarray(words.reshape(len(values), 2 * values.shape[1]))


def join_rows(count: int, parts: list[Int32s]) -> Int32s:
    """Rows that compare by the first part, then by the second, and so on."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts, axis=1) if parts else np.empty((count, 0), np.int32)
