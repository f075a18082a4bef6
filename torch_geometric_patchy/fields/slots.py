"""How a slot is stored. These work on integers, in kernels too, and on arrays and tensors.

A slot holds twice its node, plus 1 if it is the first of a hop after the root's. So one int32 has
both the node and, by a running sum along the field, its hop.
"""

from typing import Any

from .runtime.jit import anywhere

DUMMY = -1


@anywhere
def as_slot(node: Any, is_first_of_hop: Any) -> Any:
    return 2 * node + is_first_of_hop


@anywhere
def node_in(slot: Any) -> Any:
    """A shift keeps the sign, so a dummy's node is -1."""
    return slot >> 1


@anywhere
def starts_hop(slot: Any) -> Any:
    """1 or 0. It means nothing for a dummy."""
    return slot & 1


def real_mask(slots: Any) -> Any:
    """All bits set where a slot has a node: `&` with it clears dummies sooner than `where` does."""
    return ~(slots >> 31)
