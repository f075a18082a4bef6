"""A data set in the one form that all models get: checked features and targets."""

import copy
import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.data import Data, InMemoryDataset

from ..collection import as_in_memory
from ..fields.jit import Int64s
from ..inputs import EDGE_ATTRS, as_matrix, read_edges, read_structure
from ..patches import check_patches
from .splits import Split
from .tasks import Task, read_targets

_EXACT_DEGREES, _BINS_PER_DOUBLING, _DEGREE_BINS = 64, 8, 96
_NODE_FEATURE_LENGTH = 4


class Problem(NamedTuple):
    """`graphs` have `x`, `edge_index` and `y`. `targets` has a row per graph, or per node."""

    graphs: InMemoryDataset
    task: Task
    targets: Tensor
    has_degree_features: bool

    def digest(self) -> str:
        digest = hashlib.sha256(repr(self.task).encode())
        pending = [self.graphs._data.to_dict(), self.graphs.slices or {}]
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
    graphs = [dataset] if isinstance(dataset, Data) else list(dataset)
    if not graphs:
        raise ValueError("The data set is empty")
    for i, graph in enumerate(graphs):
        try:
            graphs[i] = _read_graph(graph)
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


def _read_graph(original: Data) -> Data:
    read_structure(original)
    if "patches" in original:
        check_patches(original)
    if "y" not in original:
        raise ValueError("It has no target 'y'")
    graph = copy.copy(original).cpu()
    graph.y = torch.as_tensor(graph.y)
    edge_index, _ = read_edges(graph)
    if "edge_index" not in graph:
        graph.adj_t = None
    graph.edge_index = edge_index.long()
    graph.num_nodes = original.num_nodes
    for key, sources in (("x", ("x", "z")), ("edge_attr", EDGE_ATTRS)):
        matrices = (_read_features(graph[source], source) for source in sources if source in graph)
        graph[key] = next((matrix for matrix in matrices if matrix.size(1)), None)
    return graph


def _read_features(value: Tensor, name: str) -> Tensor:
    """Floats are measurements and other integers than booleans are categories."""
    value = as_matrix(torch.as_tensor(value).detach())
    if value.is_floating_point() or value.dtype == torch.bool:
        if not value.isfinite().all():
            raise ValueError(f"'{name}' has NaN or infinite values")
        return value.float()
    if (value < 0).any():
        raise ValueError(f"Integers in '{name}' are categories, and must not be negative")
    return value.long()


def degree_features(edge_index: Tensor, num_nodes: int) -> Tensor:
    """The in-degree one-hot, in eight bins per doubling from 64 on, and its logarithm."""
    degree = torch.bincount(edge_index[1], minlength=num_nodes)
    coarse = _EXACT_DEGREES + _BINS_PER_DOUBLING * torch.log2(degree.clamp(min=1) / _EXACT_DEGREES)
    bins = torch.where(degree < _EXACT_DEGREES, degree, coarse.long()).clamp(max=_DEGREE_BINS - 1)
    return torch.cat([functional.one_hot(bins, _DEGREE_BINS), degree.log1p().unsqueeze(1)], dim=1)


def scaled_graphs(problem: Problem, split: Split) -> InMemoryDataset:
    """Standardize the feature columns that hold measurements, by the training examples alone."""
    graphs = as_in_memory(problem.graphs)
    storage = graphs._data
    for key in ("x", "edge_attr"):
        if key not in storage or not storage[key].is_floating_point():
            continue
        values = storage[key]
        if not problem.task.on_nodes:
            seen = values[rows_of(graphs.slices[key], split.train)]
        else:
            seen = values[split.train] if key == "x" else values
        # Sparse columns, such as one-hot codes and word counts, keep their scale and their zeros.
        measured = ((seen != 0) & (seen != 1)).float().mean(0) > 0.5
        if measured.any():
            mean, spread = seen.mean(0), seen.std(0, correction=0)
            scaled = (values - mean) / torch.where(spread > 0, spread, 1)
            storage[key] = torch.where(measured, scaled, values)
    if problem.task.on_nodes and storage.x.is_floating_point():
        # An L2 penalty suits one scale of input, whether or not the rows were normalized.
        length = storage.x[split.train].square().sum(1).mean().sqrt()
        storage.x = storage.x * (_NODE_FEATURE_LENGTH / length if length > 0 else 1)
    return graphs


def rows_of(bounds: Tensor, graph_ids: Int64s) -> Tensor:
    """A mask over the stored rows, true for those of the given graphs."""
    chosen = np.zeros(len(bounds) - 1, bool)
    chosen[graph_ids] = True
    return torch.from_numpy(chosen).repeat_interleave(bounds.diff())
