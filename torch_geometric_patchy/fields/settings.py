"""The arguments of `PatchySAN` that shape fields."""

from typing import NamedTuple

from .adjacency import BOTH, IN, OUT
from .selection import EVERY_NODE, NO_FIELDS

# A node is a neighbor of the root if it sees the edge between them in one of these directions.
FOLLOW = {"in": OUT, "out": IN, "both": BOTH}
SCOPES = ("graph", "field")


class Settings(NamedTuple):
    """With `labeling=None` the caller labels. The defaults ask for a canonical order alone."""

    k: int = 1
    width: int = NO_FIELDS
    stride: int = 1
    labeling: str | None = None
    direction: str = "in"
    scope: str = "graph"
    wl_iterations: int | None = None
    exact: bool = True

    @property
    def has_width(self) -> bool:
        return self.width != EVERY_NODE

    def for_order(self) -> "Settings":
        """Labels and the canonical order, but no fields."""
        return self._replace(width=NO_FIELDS)

    def for_labels(self) -> "Settings":
        """Labels alone, which need no search."""
        return self._replace(width=NO_FIELDS, exact=False)
