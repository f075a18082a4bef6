"""What a model may know about the data before it is built."""

from dataclasses import dataclass

import numpy as np
import torch

from ..io.targets import labeled
from ..pyg.internals import bounds_of, storage_of
from .problem import Problem, rows_of
from .splits import Split

_FEWEST_EDGES = 20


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
        task: "classification", "binary" or "regression".
        num_graphs: How many graphs the data set has.
        mean_degree: The edges for each node, over all its graphs.
        homophily: In a task on nodes, the correlation between the targets of training nodes that
            an edge joins. None if there are too few such edges to tell.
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
    task: str = "classification"
    num_graphs: int = 1
    mean_degree: float = 0.0
    homophily: float | None = None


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
        task.kind,
        len(problem.graphs),
        round(storage.edge_index.size(1) / max(1, len(x)), 3),
        _homophily(problem, split) if task.on_nodes else None,
    )


def _homophily(problem: Problem, split: Split) -> float | None:
    """For classes this is Newman's assortativity, which is 0 for labels dealt by chance."""
    y = problem.targets
    is_seen = torch.zeros(len(y), dtype=torch.bool)
    is_seen[np.intersect1d(split.train, labeled(y))] = True
    source, target = edges = storage_of(problem.graphs).edge_index
    ends = y[edges[:, is_seen[source] & is_seen[target] & (source != target)]]
    if ends.size(1) < _FEWEST_EDGES:
        return None
    if problem.task.kind == "classification":
        by_chance = (ends.flatten().bincount() / ends.numel()).square().sum()
        shared, spread = (ends[0] == ends[1]).double().mean() - by_chance, 1 - by_chance
    else:
        ends = (ends - ends.nanmean((0, 1))).nan_to_num()
        shared, spread = (ends[0] * ends[1]).mean(), ends.square().mean()
    return round(float(shared / spread), 3) if spread > 0 else None
