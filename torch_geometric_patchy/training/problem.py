"""A data set in the one form that all models get: checked features and targets."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, InMemoryDataset

from ..choices import METRICS
from ..fields.runtime.arrays import Int64s
from ..io.labeled import LabeledGraphs
from ..patches import check_patches
from ..pyg.datasets import as_in_memory
from ..pyg.internals import bounds_of, storage_of
from .preprocessing import Preprocessing, degree_features, read_graph
from .splits import Split
from .tasks import Task, read_targets


class Problem(NamedTuple):
    """`graphs` have `x`, `edge_index` and `y`. `targets` has a row per graph, or per node."""

    graphs: InMemoryDataset
    task: Task
    targets: Tensor
    has_degree_features: bool

    def digest(self) -> str:
        digest = hashlib.sha256(repr(self.task).encode())
        pending = [storage_of(self.graphs).to_dict(), bounds_of(self.graphs)]
        while pending:
            for key, value in sorted(pending.pop().items()):
                if isinstance(value, dict):
                    pending.append(value)
                elif isinstance(value, Tensor):
                    digest.update(f"{key} {value.dtype} {value.shape}".encode())
                    if value.numel():
                        digest.update(
                            value.to_dense().contiguous().flatten().view(torch.uint8).numpy().data
                        )
                else:
                    digest.update(f"{key} {value!r}".encode())
        return digest.hexdigest()


def read_problem(dataset: Data | Iterable[Data], kind: str | None, metric: str | None) -> Problem:
    if isinstance(dataset, LabeledGraphs):
        kind = kind or (dataset.task if metric in (None, *METRICS[dataset.task]) else None)
        metric = metric or (dataset.metric if kind == dataset.task else None)
    graphs = [dataset] if isinstance(dataset, Data) else list(dataset)
    if not graphs:
        raise ValueError("The data set is empty")
    for i, graph in enumerate(graphs):
        try:
            graphs[i] = _read_labeled_graph(graph)
        except (TypeError, ValueError) as error:
            raise type(error)(f"Graph {i}: {error}") from None

    lacks_features = ["x" not in graph for graph in graphs]
    if all(lacks_features):
        for graph in graphs:
            graph.x = degree_features(graph.edge_index, graph.num_nodes)
    elif any(lacks_features):
        raise ValueError(f"Graph {lacks_features.index(True)} has no 'x', but others do")

    on_nodes = len(graphs) == 1
    rows = graphs[0].num_nodes if on_nodes else 1
    sizes = {graph.y.numel() for graph in graphs}
    if len(sizes) > 1 or (on_nodes and graphs[0].y.shape[:1] != (rows,)):
        raise ValueError(
            "'y' must have the same size in every graph, or a row for each node of a single graph"
        )
    y = torch.cat([graph.y.reshape(rows, -1) for graph in graphs])
    task, targets = read_targets(y, kind, metric, on_nodes)
    for graph, target in zip(graphs, targets.split(rows), strict=True):
        graph.y = target
    return Problem(as_in_memory(graphs), task, targets, all(lacks_features))


def _read_labeled_graph(original: Data) -> Data:
    graph = read_graph(original)
    if "patches" in original:
        check_patches(original)
    if "y" not in original:
        raise ValueError("It has no target 'y'")
    graph.y = torch.as_tensor(graph.y)
    return graph.cpu()


def training_rows(problem: Problem, split: Split) -> dict[str, Tensor]:
    """The rows of `x` and `edge_attr` that training passes messages over."""
    storage, slices = storage_of(problem.graphs), bounds_of(problem.graphs)
    return {
        key: storage[key][rows_of(slices[key], split.train)] if slices else storage[key]
        for key in ("x", "edge_attr")
        if key in storage
    }


def preprocessing_of(problem: Problem, split: Split) -> Preprocessing:
    seen, task = training_rows(problem, split), problem.task
    if task.on_nodes:
        seen["x"] = seen["x"][split.train]
    if task.kind == "regression":
        seen["y"] = problem.targets[split.train]
    return Preprocessing.of(seen, task.on_nodes, problem.has_degree_features)


def scaled_graphs(problem: Problem, preprocessing: Preprocessing) -> InMemoryDataset:
    graphs = as_in_memory(problem.graphs)
    preprocessing.scale(storage_of(graphs))
    return graphs


def rows_of(bounds: Tensor, graph_ids: Int64s) -> Tensor:
    """A mask over the stored rows, true for those of the given graphs."""
    chosen = np.zeros(len(bounds) - 1, bool)
    chosen[graph_ids] = True
    return torch.from_numpy(chosen).repeat_interleave(bounds.diff())
