"""How a network takes part in a comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import Module
from torch_geometric.data import Data

from ..custom_labeling import code_digest
from ..nn import PatchyConv, RoleConv
from ..patches import Patches
from ..transform import PatchySAN
from .problem import Problem, rows_of
from .splits import Split
from .training import Budget, Scores, inputs_of, train

Grid = Sequence[Mapping[str, Any]]
_OPTIMIZER_KEYS = ("optimizer", "lr", "weight_decay", "l2")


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
    storage, task = problem.graphs._data, problem.task
    x, edge_attr = storage.x, storage.edge_attr

    def categories(value: torch.Tensor | None) -> list[int] | None:
        if value is None or value.is_floating_point():
            return None
        return (torch.cat([value, value.new_zeros(1, value.size(1))]).amax(0) + 1).tolist()

    width = len(x)
    if not task.on_nodes:
        width = max(
            1, round(int(rows_of(problem.graphs.slices["x"], split.train).sum()) / len(split.train))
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


@dataclass(frozen=True)
class Candidate:
    """A network for `compare`, with the settings to choose from.

    The network's `forward` gets the attributes of the batch that its parameters name, such as `x`,
    `edge_index`, `patches`, `edge_attr` and `batch`. One with a single parameter gets the batch.

    Attributes:
        build: Called as `build(context, **setting)` to make a fresh network.
        grid: The settings, of which the first is the default. The keys "optimizer" ("adam" or
            "rmsprop"), "lr", "weight_decay" and "l2" go to the optimizer instead.
        transform: Called like `build`, to make a transform for the graphs. Without it, a network
            that takes `patches` gets the stored fields, or those of `PatchySAN(k, edges=True)`.
            One with a `RoleConv` gets roles, at that layer's `k`.
    """

    build: Callable[..., Module]
    grid: Grid = ({},)
    transform: Callable[..., Callable[[Data], Data]] | None = None

    def fit(
        self,
        problem: Problem,
        split: Split,
        context: Context,
        setting: Mapping[str, Any],
        budget: Budget,
    ) -> Scores:
        model, transform = self._make(context, setting)
        graphs: Any = problem.graphs
        if transform is None and "patches" in inputs_of(model):
            transform = _missing_fields(model, graphs._data._store.get("patches"), context.k)
        if isinstance(transform, PatchySAN):
            graphs = transform.transform_dataset(graphs, progress=False)
        elif transform is not None:
            graphs = map(transform, graphs)
        optimizer = {key: value for key, value in setting.items() if key in _OPTIMIZER_KEYS}
        return train(model, list(graphs), split, problem.task, budget, optimizer)

    def identity(self, context: Context, setting: Mapping[str, Any]) -> str:
        """Changes with the code, shape and initial state of the network and its transform."""
        model, transform = self._make(context, setting)
        return (
            f"{code_digest([self.build, self.transform, transform, list(model.modules())])} {model}"
        )

    def _make(self, context: Context, setting: Mapping[str, Any]) -> tuple[Module, Any]:
        options = {key: value for key, value in setting.items() if key not in _OPTIMIZER_KEYS}
        model = self.build(context, **options)
        if not isinstance(model, Module):
            raise TypeError(
                f"A model must be built as a torch Module, got '{type(model).__name__}'"
            )
        return model, self.transform and self.transform(context, **options)


def _missing_fields(model: Module, stored: Patches | None, k: int) -> PatchySAN | None:
    role_layer = next((layer for layer in model.modules() if isinstance(layer, RoleConv)), None)
    if role_layer is None:
        return PatchySAN(k, edges=True) if stored is None else None
    if stored is not None and "roles" in stored:
        return None
    has_slots = any(isinstance(layer, PatchyConv) for layer in model.modules())
    return PatchySAN(role_layer.k, edges=has_slots, roles=True)
