"""The models that have names, and their settings."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, functional

from ..arguments import check_choice
from ..choices import DEFAULT_MODELS, MODELS
from ..nn import PSCN, CategoricalEncoder, PatchyNet
from ..patches import Patches
from ..transform import PatchySAN
from .baselines import Baseline
from .candidate import Candidate, Context, Grid
from .classical import FieldRegression, SubtreeKernel
from .tasks import Task

Builder = Callable[[int, int], Module]
Model = Candidate | FieldRegression | SubtreeKernel

_EDGE_CHANNELS = 4
_NEEDS_GRAPHS = ("pscn", "wl-svm")
_TRANSFORM_KEYS = frozenset(inspect.signature(PatchySAN).parameters)

# All stacks share one network and one grid. "patchy" adds the options of its layer, and on graphs
# a heavier default penalty for its slot weights. The others validate better with the lighter one.
_GRAPH_STACK = {"hidden_channels": 32, "num_layers": 3, "dropout": 0.1, "l2": 2.0}
_GRAPH_GRID: Grid = [
    {},
    {"hidden_channels": 64, "l2": 2.0},
    {"num_layers": 2, "dropout": 0.3, "l2": 8.0},
    {"num_layers": 5, "l2": 2.0},
]
_GRAPH_PATCHY = {
    "l2": 8.0,
    "neighbors": True,
    "normalize": True,
    "root_weight": True,
    "slot_dropout": 0.15,
}
_NODE_STACK = {
    "hidden_channels": 64,
    "num_layers": 2,
    "norm": None,
    "residual": False,
    "l2": 3.0,
}
_NODE_GRID: Grid = [{}, {"l2": 1.0}, {"l2": 6.0}, {"l2": 0.1, "dropout": 0.5, "residual": True}]
_NODE_PATCHY = {"neighbors": True, "normalize": True, "slot_dropout": 0.6}
# Word counts and other wide features say the same thing many times, and bear heavy dropout.
_WIDE_FEATURES, _WIDE_DROPOUT = 256, 0.8
_PSCN_GRID = [
    {"optimizer": "rmsprop", "lr": lr, "edges": edges}
    for edges in (True, False)
    for lr in (1e-3, 3e-4)
]


def _network_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key not in _TRANSFORM_KEYS}


def _fields(options: Mapping[str, Any], **defaults: Any) -> PatchySAN:
    return PatchySAN(**(defaults | {key: options[key] for key in _TRANSFORM_KEYS & options.keys()}))


def _stack_options(context: Context, options: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {
        "in_channels": context.in_channels,
        "out_channels": context.out_channels,
        "edge_dim": context.edge_dim,
        **options,
    }
    if context.node_categories:
        arguments["node_encoder"] = CategoricalEncoder(
            context.node_categories, options["hidden_channels"]
        )
    if context.edge_categories and arguments["edge_dim"]:
        arguments["edge_encoder"] = CategoricalEncoder(context.edge_categories, _EDGE_CHANNELS)
        arguments["edge_dim"] = _EDGE_CHANNELS
    if context.on_nodes:
        arguments["pool"] = None
        arguments.setdefault(
            "input_dropout", _WIDE_DROPOUT * (context.in_channels >= _WIDE_FEATURES)
        )
    return arguments


def _baseline(layer: str, context: Context, **options: Any) -> Module:
    unused = {} if layer == "gin" else {"edge_dim": None}
    return Baseline(layer, **_stack_options(context, {**options, **unused}))


def _edge_dim(context: Context, options: Mapping[str, Any]) -> int | None:
    """Where nothing tells nodes apart, only the edges inside the fields can."""
    return options.get("edge_dim", context.edge_dim or (0 if context.constant_features else None))


def _patchy(context: Context, **options: Any) -> Module:
    network = {**_network_options(options), "edge_dim": _edge_dim(context, options)}
    return PatchyNet(k=options.get("k", context.k), **_stack_options(context, network))


def _patchy_fields(context: Context, **options: Any) -> PatchySAN:
    return _fields(options, k=context.k, edges=_edge_dim(context, options) is not None)


class _OneHotPSCN(PSCN):
    """The paper's network has no encoders, so integer codes reach it one-hot."""

    def __init__(self, context: Context, edges: bool = True, **options: Any) -> None:
        nodes, bonds = context.node_categories, context.edge_categories
        edge_dim = (sum(bonds) if bonds else context.edge_dim or 0) if edges else None
        super().__init__(
            sum(nodes) if nodes else context.in_channels,
            context.out_channels,
            options.get("width", context.width),
            options.get("k", context.k),
            edge_dim,
            **_network_options(options),
        )
        self.categories = nodes, bonds

    def forward(
        self, x: Tensor, edge_index: Any, patches: Patches, edge_attr: Any = None, batch: Any = None
    ) -> Tensor:
        x, edge_attr = (
            torch.cat([functional.one_hot(value[:, i], n) for i, n in enumerate(counts)], 1).float()
            if counts
            else value
            for value, counts in zip((x, edge_attr), self.categories, strict=True)
        )
        return super().forward(x, edge_index, patches, edge_attr)


def _pscn_fields(context: Context, **options: Any) -> PatchySAN:
    use_attributes = not context.degree_features
    return _fields(options, k=context.k, width=context.width, use_attributes=use_attributes)


def named_model(name: str, on_nodes: bool = False, **changes: Any) -> Model:
    """One of `choices.MODELS`, with `changes` made to each of its settings.

    "patchy" and "pscn" take the arguments of their network and of `PatchySAN`.
    """
    check_choice("model", name, MODELS)
    if on_nodes and name in _NEEDS_GRAPHS:
        raise ValueError(f"The model {name!r} classifies whole graphs, but this task is on nodes")
    if name in ("wl-svm", "field-logreg"):
        kind = SubtreeKernel if name == "wl-svm" else FieldRegression
        return kind([{**setting, **changes} for setting in kind.DEFAULT_GRID])
    if name == "pscn":
        return Candidate(
            _OneHotPSCN, [{**setting, **changes} for setting in _PSCN_GRID], _pscn_fields
        )
    stack, grid, own = (
        (_NODE_STACK, _NODE_GRID, _NODE_PATCHY)
        if on_nodes
        else (_GRAPH_STACK, _GRAPH_GRID, _GRAPH_PATCHY)
    )
    settings = [
        {**stack, **(own if name == "patchy" else {}), **setting, **changes} for setting in grid
    ]
    if name == "patchy":
        return Candidate(_patchy, settings, _patchy_fields)
    return Candidate(partial(_baseline, name), settings)


def _from_channels(builder: Builder, context: Context) -> Module:
    return builder(context.in_channels, context.out_channels)


def resolve_models(
    models: Sequence[str] | Mapping[str, str | Builder | Model] | None, task: Task, grid: bool
) -> dict[str, Model]:
    if models is None:
        models = [name for name in DEFAULT_MODELS if not (task.on_nodes and name in _NEEDS_GRAPHS)]
    if not isinstance(models, Mapping):
        names = [models] if isinstance(models, str) else models
        models = {check_choice("model", name, MODELS): name for name in names}
    resolved: dict[str, Model] = {}
    for name, model in models.items():
        if isinstance(model, str):
            resolved[name] = named_model(model, task.on_nodes)
        elif isinstance(model, Model):
            resolved[name] = model
        elif callable(model) and not isinstance(model, Module):
            resolved[name] = Candidate(partial(_from_channels, model))
        else:
            raise TypeError(
                f"Model {name!r} must be a name, a Candidate, or a function (in_channels, "
                f"out_channels) that builds a fresh network; got '{type(model).__name__}'"
            )
    sizes = {name: len(model.grid) for name, model in resolved.items()}
    if not sizes or not all(sizes.values()):
        raise ValueError("There must be at least one model, and each needs at least one setting")
    if grid and len(set(sizes.values())) > 1:
        raise ValueError(f"A fair comparison needs grids of one size, got {sizes}")
    return resolved
