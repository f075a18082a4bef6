"""What a role says, and how it fits in 32 bits. This is a stored format."""

from typing import Any

from ..runtime.jit import anywhere, in_place

# Each part as (lowest bit, number of bits). docs/roles.md says what they mean.
HOP = 0, 4
PARENTS = 4, 2
PEERS = 6, 4
DEGREE = 10, 4
ROOT_DEGREE = 14, 4
RETURNS = 18, 1
HUB = 19, 1
RINGS = 20, 10

SMALLEST_RING = 3
_EXACT_COUNTS = 4


@in_place
def packed(part: tuple[int, int], value: int) -> int:
    """`value` in the bits of `part`. One that is too large counts as the largest."""
    return min(value, (1 << part[1]) - 1) << part[0]


@anywhere
def mask_of(part: tuple[int, int]) -> int:
    return ((1 << part[1]) - 1) << part[0]


def part_of(codes: Any, part: tuple[int, int]) -> Any:
    """The reverse of `packed`, for an integer, an array or a tensor."""
    return codes >> part[0] & (1 << part[1]) - 1


@in_place
def ring_bit(size: int) -> int:
    """Rings too large to have a bit of their own share the last."""
    return 1 << (RINGS[0] + min(size - SMALLEST_RING, RINGS[1] - 1))


@in_place
def size_class(count: int) -> int:
    """Small counts stand for themselves. Then there is a class for each doubling: 5-8, 9-16, ..."""
    if count <= _EXACT_COUNTS:
        return count
    size = _EXACT_COUNTS
    while count > _EXACT_COUNTS:
        count, size = (count + 1) >> 1, size + 1
    return size


def size_range(size: int) -> str:
    """The counts of a `size_class`, in words."""
    largest = _EXACT_COUNTS << max(0, size - _EXACT_COUNTS)
    return str(size) if size <= _EXACT_COUNTS else f"{largest // 2 + 1}-{largest}"


def role_tests() -> list[tuple[int, int]]:
    """A layer reads a role through these questions: is `code & mask` at least `threshold`?

    Asking "at least" makes a role that training never saw resemble the nearest one that it did.
    """
    amounts = (HOP, PARENTS, PEERS, DEGREE, ROOT_DEGREE, RETURNS, HUB)
    flags = [(RINGS[0] + i, 1) for i in range(RINGS[1])]
    return [
        (mask_of((low, bits)), value << low)
        for low, bits in (*amounts, *flags)
        for value in range(1, 1 << bits)
    ]
