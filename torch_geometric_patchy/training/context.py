"""What a model may know about the data before it is built."""

from dataclasses import dataclass

import torch

from ..pyg.internals import bounds_of, storage_of
from .problem import Problem, rows_of
from .splits import Split


@dataclass(frozen=True)
class Context:
    """What a model may know about the data before it is built.

    Attributes:
        in_channels: The columns of `x`.
        out_channels: The outputs needed for each graph, or for each node if `on_nodes`.
        edge_dim: The columns of `edge_attr`, or None.
        node_categories: If `x` holds integer codes, how many there are in each column.
        edge_categories: The same for `edge_attr`.
        on_nodes: Whether the task is on the nodes of one graph.
        degree_features: Whether the graphs came without features, so that `x` encodes the degree.
        constant_features: Whether all nodes have the same `x`, as in regular graphs without any.
        k: The field size of the comparison.
        width: The mean number of nodes in this fold's training graphs.
    """

    in_channels: int
    out_channels: int
    edge_dim: int | None
    node_categories: list[int] | None
    edge_categories: list[int] | None
    on_nodes: bool
    degree_features: bool
    constant_features: bool
    k: int
    width: int


def context_of(problem: Problem, split: Split, k: int) -> Context:
    storage, task = storage_of(problem.graphs), problem.task
    x, edge_attr = storage.x, storage.edge_attr

    def categories(value: torch.Tensor | None) -> list[int] | None:
        if value is None or value.is_floating_point():
            return None
        return (torch.cat([value, value.new_zeros(1, value.size(1))]).amax(0) + 1).tolist()

    width = len(x)
    if not task.on_nodes:
        width = max(
            1,
            round(
                int(rows_of(bounds_of(problem.graphs)["x"], split.train).sum()) / len(split.train)
            ),
        )
    return Context(
        x.size(1),
        task.out_channels,
        None if edge_attr is None else edge_attr.size(1),
        categories(x),
        categories(edge_attr),
        task.on_nodes,
        problem.has_degree_features,
        x.equal(x[:1].expand_as(x)),
        k,
        width,
    )
