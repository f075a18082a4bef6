"""One number that tells whether the attributes that broke ties still have their widths."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce
from operator import xor
from typing import Any

from torch import Tensor


@lru_cache(maxsize=256)
def _hash(name: str, width: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{name} {width}".encode()).digest()[:7], "big")


def _hashes(stored: Mapping[str, Any], names: Iterable[str]) -> list[int]:
    tensors = ((name, stored[name]) for name in names if isinstance(stored[name], Tensor))
    return [_hash(name, math.prod(value.shape[1:])) for name, value in tensors]


def widths_hash(stored: Mapping[str, Any], names: Iterable[str]) -> int:
    """The XOR of a hash of each attribute's name and width. It is part of the stored format."""
    return reduce(xor, _hashes(stored, set(names)), 0)


def has_widths(stored: Mapping[str, Any], wanted: int) -> bool:
    """Whether some of the attributes have that `widths_hash`, so that others may come and go.

    This is Gaussian elimination on bits: `min(a, a ^ b)` clears the highest bit of `b` in `a`.
    """
    basis: list[int] = []
    for value in [*_hashes(stored, stored), wanted]:
        basis.append(reduce(lambda rest, each: min(rest, rest ^ each), basis, value))
    return basis[-1] == 0
