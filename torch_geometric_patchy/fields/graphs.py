"""The input of the field builder."""

from typing import NamedTuple

import numpy as np

from .runtime.arrays import Int32s, Int64s
from .runtime.rows import join_rows
from .selection import EVERY_NODE


class GraphSet(NamedTuple):
    """Graphs side by side. Each numbers its own nodes from 0 in `source` and `target`.

    `node_rows` and `edge_rows` break ties, and `label_rows` are part of the label (see `rows.py`).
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
        if len(rows) != self.num_nodes:
            raise ValueError(f"There are {len(rows)} scores for {self.num_nodes} nodes")
        return self._replace(label_rows=join_rows(len(rows), [rows, self.label_rows]))

    def field_ptr(self, width: int) -> Int64s:
        """The bounds of each graph's fields."""
        return self.node_ptr if width == EVERY_NODE else np.arange(len(self.node_ptr)) * width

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
