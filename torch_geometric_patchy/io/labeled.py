"""Graphs, with what their source says about them."""

from collections.abc import Iterable, Sequence
from typing import Any

from torch_geometric.data import Data


class LabeledGraphs(list[Data]):
    """A list of graphs. `fit` and `compare` use its other attributes as their defaults.

    Attributes:
        name: What to call it.
        task: A key of `choices.METRICS`.
        metric: How it is usually scored.
        split: The indices "train", "validation" and "test", or None. The last may be empty.
        schema: How a table's columns became tensors, as plain values. It has "targets", the names
            of the columns of `y`, and "classes", the names of the classes if they have any.
        notes: What a user should know about how it was read.
    """

    def __init__(
        self,
        graphs: Iterable[Data],
        name: str,
        task: str,
        metric: str,
        split: dict[str, Any] | None = None,
        schema: dict[str, Any] | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        super().__init__(graphs)
        self.name, self.task, self.metric, self.split = name, task, metric, split
        self.schema, self.notes = schema, list(notes)
