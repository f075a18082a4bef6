"""A data set in the one form that all models get: checked features and targets."""

import hashlib
import pickle
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, InMemoryDataset

from ..choices import METRICS
from ..fields.runtime.arrays import Int64s
from ..io.labeled import LabeledGraphs
from ..patches import check_patches
from ..patches.format import check_format, has_field_per_node
from ..pyg.datasets import as_in_memory, collated, with_same_keys
from ..pyg.internals import attributes, bounds_of, storage_of
from .preprocessing import Preprocessing, degree_features, form_of, read_graph
from .splits import Split
from .tasks import Names, Task, as_targets, read_targets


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
                    digest.update(key.encode() + pickle.dumps(value))  # A `repr` may be cut short.
        return digest.hexdigest()


def read_problem(dataset: Data | Iterable[Data], kind: str | None, metric: str | None) -> Problem:
    if isinstance(dataset, LabeledGraphs):
        kind = kind or (dataset.task if metric in (None, *METRICS[dataset.task]) else None)
        metric = metric or (dataset.metric if kind == dataset.task else None)
    graphs = [dataset] if isinstance(dataset, Data) else list(dataset)
    if not graphs:
        raise ValueError("The data set is empty")
    has_adjacency = isinstance(graphs[0], Data) and "adj_t" in graphs[0]
    for i, graph in enumerate(graphs):
        try:
            graphs[i] = _read_labeled_graph(graph)
        except (TypeError, ValueError) as error:
            raise type(error)(f"Graph {i}: {error}") from None

    lacks_features = ["x" not in attributes(graph) for graph in graphs]
    if all(lacks_features):
        for graph in graphs:
            graph.x = degree_features(graph.edge_index, graph.num_nodes)
    graphs = with_same_keys(graphs)
    _check_forms(graphs)
    if has_adjacency and _has_only_unit_weights(graphs):
        for graph in graphs:  # That is how a sparse matrix says that it has no weights.
            graph.edge_attr = None

    on_nodes = len(graphs) == 1
    rows = graphs[0].num_nodes if on_nodes else 1
    task, targets = read_targets(_all_targets(graphs, rows), kind, metric, on_nodes)
    for graph, target in zip(graphs, targets.split(rows), strict=True):
        graph.y = target
    return Problem(collated(graphs), task, targets, all(lacks_features))


def _check_forms(graphs: list[Data]) -> None:
    for key in ("x", "edge_attr"):
        forms = [form_of(attributes(graph).get(key)) for graph in graphs]
        if odd := next((i for i, form in enumerate(forms) if form != forms[0]), 0):
            raise ValueError(f"Graph {odd} has {forms[odd]} in '{key}', but graph 0 has {forms[0]}")


def _has_only_unit_weights(graphs: list[Data]) -> bool:
    return all("edge_attr" in graph and (graph.edge_attr == 1).all() for graph in graphs)


def _all_targets(graphs: list[Data], rows: int) -> Tensor | Names:
    parts = [as_targets(graph.y) for graph in graphs]
    if all(isinstance(part, list) and len(part) == rows for part in parts):
        return [name for part in parts for name in part]
    tensors = [part for part in parts if isinstance(part, Tensor)]
    if (
        len(tensors) < len(parts)
        or len({part.numel() for part in tensors}) > 1
        or (len(graphs) == 1 and tensors[0].shape[:1] != (rows,))
    ):
        raise ValueError(
            "'y' must have the same size and kind in every graph, or a row for each node of a "
            "single graph"
        )
    return torch.cat([part.reshape(rows, -1) for part in tensors])


def _read_labeled_graph(original: Data) -> Data:
    graph = read_graph(original)
    if "patches" in original:
        check_stored_fields(original)
    if "y" not in original:
        raise ValueError("It has no target 'y'")
    return graph.cpu()


def check_stored_fields(graph: Data) -> None:
    """Only the roots of fields with a width depend on what broke the ties."""
    patches = check_format(attributes(graph).get("patches"))
    check_patches(graph, tie_breakers=not has_field_per_node(patches))


def training_rows(problem: Problem, split: Split) -> dict[str, Tensor]:
    """The rows of `x` and `edge_attr` that training passes messages over."""
    storage, slices = storage_of(problem.graphs), bounds_of(problem.graphs)
    return {
        key: storage[key][rows_of(slices[key], split.train)] if slices else storage[key]
        for key in ("x", "edge_attr")
        if key in storage
    }


def preprocessing_of(
    problem: Problem, split: Split, rows: Mapping[str, Tensor] | None = None
) -> Preprocessing:
    """`rows` are the `training_rows`, if the caller has them."""
    seen, task = dict(rows or training_rows(problem, split)), problem.task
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
