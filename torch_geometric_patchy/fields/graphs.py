"""The input and the settings of the field builder."""

from typing import NamedTuple

import numpy as np

from .adjacency import BOTH, IN, OUT
from .jit import Int32s, Int64s
from .keys import join_rows

# A node is a neighbor of the root if it sees the edge between them in one of these directions.
FOLLOW = {"in": OUT, "out": IN, "both": BOTH}
SCOPES = ("graph", "field")


class Settings(NamedTuple):
    """The arguments of `PatchySAN` that shape fields. With `labeling=None` the caller labels."""

    k: int
    width: int | None
    stride: int
    labeling: str | None
    direction: str
    scope: str
    wl_iterations: int | None
    exact: bool


class GraphSet(NamedTuple):
    """Graphs side by side. Each numbers its own nodes from 0 in `source` and `target`.

    `node_rows` and `edge_rows` break ties, and `label_rows` are part of the label (see `keys.py`).
    """

    node_ptr: Int64s
    edge_ptr: Int64s
    source: Int64s
    target: Int64s
    node_rows: Int32s
    edge_rows: Int32s
    label_rows: Int32s

    @property
    def num_graphs(self) -> int:
        return len(self.node_ptr) - 1

    @property
    def num_nodes(self) -> int:
        return len(self.node_rows)

    def part(self, start: int, stop: int) -> "GraphSet":
        """Graphs `start` to `stop`, without copying them."""
        nodes = slice(self.node_ptr[start], self.node_ptr[stop])
        edges = slice(self.edge_ptr[start], self.edge_ptr[stop])
        return GraphSet(
            self.node_ptr[start : stop + 1] - nodes.start,
            self.edge_ptr[start : stop + 1] - edges.start,
            self.source[edges],
            self.target[edges],
            self.node_rows[nodes],
            self.edge_rows[edges],
            self.label_rows[nodes],
        )

    def with_scores(self, rows: Int32s | None) -> "GraphSet":
        """Put `rows` in front of the label rows."""
        if rows is None:
            return self
        return self._replace(label_rows=join_rows(len(rows), [rows, self.label_rows]))

    def field_ptr(self, width: int | None) -> Int64s:
        """The bounds of each graph's fields."""
        return self.node_ptr if width is None else np.arange(len(self.node_ptr)) * width

    def node_offsets(self) -> Int64s:
        """For each node, the number of nodes in earlier graphs."""
        return np.repeat(self.node_ptr[:-1], np.diff(self.node_ptr))

    def as_one_graph(self) -> "GraphSet":
        offsets = np.repeat(self.node_ptr[:-1], np.diff(self.edge_ptr))
        return self._replace(
            node_ptr=self.node_ptr[[0, -1]],
            edge_ptr=self.edge_ptr[[0, -1]],
            source=self.source + offsets,
            target=self.target + offsets,
        )
