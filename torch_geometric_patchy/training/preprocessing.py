"""Features in the one form that all models get, and their scales, from training examples alone."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.data import Data

from ..pyg.attributes import EDGE_ATTRS, as_matrix
from ..pyg.internals import attributes
from ..pyg.structure import read_edges, read_structure

_EXACT_DEGREES, _BINS_PER_DOUBLING, _DEGREE_BINS = 64, 8, 96
_NODE_FEATURE_LENGTH = 4
_SOURCES = {"x": ("x", "z"), "edge_attr": EDGE_ATTRS}


def read_graph(original: Data) -> Data:
    """A checked copy on the CPU with `edge_index`, and `x` and `edge_attr` as matrices or None."""
    read_structure(original)
    graph = copy.copy(original)
    edge_index, values = read_edges(graph)
    if not edge_index.is_cpu:
        graph = graph.cpu()
    if "edge_index" not in graph:
        graph.adj_t = None
    if values is not None and (key := EDGE_ATTRS[-1 if values.dim() == 1 else 0]) not in graph:
        graph[key] = values.cpu()
    graph.edge_index, graph.num_nodes = edge_index.cpu().long(), original.num_nodes
    for key, count in (("x", graph.num_nodes), ("edge_attr", edge_index.size(1))):
        present = (source for source in _SOURCES[key] if source in attributes(graph))
        matrices = (_read_features(graph[source], source, count) for source in present)
        graph[key] = next((matrix for matrix in matrices if matrix.size(1)), None)
    return graph


def _read_features(value: Tensor, name: str, count: int) -> Tensor:
    """Floats and weights are measurements, and other integers than booleans are categories."""
    value = as_matrix(torch.as_tensor(value).detach().cpu())
    if len(value) != count:
        kind = "edges" if name in EDGE_ATTRS else "nodes"
        raise ValueError(f"'{name}' has {len(value)} rows, but there are {count} {kind}")
    if value.is_floating_point() or value.dtype == torch.bool or name == "edge_weight":
        if not value.isfinite().all():
            raise ValueError(f"'{name}' has NaN or infinite values")
        # Wide numbers, such as dates, keep their digits until they are centered.
        return value.double() if value.itemsize == 8 else value.float()
    if value.numel() and value.min() < 0:
        raise ValueError(f"Integers in '{name}' are categories, and must not be negative")
    return value.long()


def form_of(value: Tensor | None) -> str:
    """Features in words. Those of one form can stand for each other."""
    if value is None:
        return "none"
    return _describe(value.size(1), value.is_floating_point())


def degree_features(edge_index: Tensor, num_nodes: int) -> Tensor:
    """The in-degree one-hot, in eight bins per doubling from 64 on, and its logarithm."""
    degree = torch.bincount(edge_index[1], minlength=num_nodes)
    coarse = _EXACT_DEGREES + _BINS_PER_DOUBLING * torch.log2(degree.clamp(min=1) / _EXACT_DEGREES)
    bins = torch.where(degree < _EXACT_DEGREES, degree, coarse.long()).clamp(max=_DEGREE_BINS - 1)
    return torch.cat([functional.one_hot(bins, _DEGREE_BINS), degree.log1p().unsqueeze(1)], dim=1)


@dataclass(frozen=True)
class Preprocessing:
    """What a model's inputs were in training, and how to bring new ones into that form.

    `columns` has the width of `x`, and of `edge_attr` if there was one. `scales` has a center and a
    spread for those of them that hold floats, and for `y` in a regression.
    """

    has_degree_features: bool
    columns: dict[str, int]
    scales: dict[str, tuple[Tensor, Tensor]]

    @staticmethod
    def of(
        seen: Mapping[str, Tensor], on_nodes: bool, has_degree_features: bool
    ) -> "Preprocessing":
        """`seen` has the training examples' rows of `x`, `edge_attr`, and `y` in a regression."""
        inputs = {key: value for key, value in seen.items() if key != "y"}
        scales = {key: _scale(value) for key, value in inputs.items() if value.is_floating_point()}
        if on_nodes and "x" in scales:
            # An L2 penalty suits one scale of input, whether or not the rows were normalized.
            center, spread = scales["x"]
            length = ((seen["x"] - center) / spread).square().sum(1).mean().sqrt()
            scales["x"] = center, spread * (length / _NODE_FEATURE_LENGTH if length > 0 else 1)
        if "y" in seen:
            center = seen["y"].nanmean(0).nan_to_num()
            spread = (seen["y"] - center).square().nanmean(0).sqrt()
            scales["y"] = center, torch.where(spread > 0, spread, 1)
        columns = {key: value.size(1) for key, value in inputs.items()}
        return Preprocessing(has_degree_features, columns, scales)

    def scale(self, data: Data) -> Data:
        """Change the features of `data`, but not their tensors."""
        for key in self.scales.keys() - {"y"}:
            center, spread = self.scales[key]
            data[key] = ((data[key] - center) / spread).float()
        return data

    def __call__(self, original: Data) -> Data:
        graph = read_graph(original)
        if self.has_degree_features:
            graph.x = degree_features(graph.edge_index, graph.num_nodes)
        if "edge_attr" not in self.columns:
            graph.edge_attr = None
        elif graph.edge_index.size(1) == 0:
            dtype = torch.float if "edge_attr" in self.scales else torch.long
            graph.edge_attr = torch.empty(0, self.columns["edge_attr"], dtype=dtype)
        for key, width in self.columns.items():
            expected = _describe(width, key in self.scales)
            found = form_of(attributes(graph).get(key))
            if found != expected:
                raise ValueError(
                    f"The model was trained on {expected} in '{key}', but this graph has {found}"
                )
        return self.scale(graph)


def _describe(width: int, is_float: bool) -> str:
    return f"{width} column{'s' * (width != 1)} of {'floats' if is_float else 'integer codes'}"


def _scale(seen: Tensor) -> tuple[Tensor, Tensor]:
    """Sparse columns, such as one-hot codes and word counts, keep their scale and their zeros."""
    is_measured = ((seen != 0) & (seen != 1)).float().mean(0) > 0.5
    mean = seen.mean(0)
    spread = (seen - mean).square().mean(0).sqrt()
    return mean.where(is_measured, 0), spread.where(is_measured & (spread > 0), 1)
