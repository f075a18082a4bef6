"""The networks that have names: how each is built from its settings."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from torch import Tensor
from torch.nn import Module
from torch_geometric.transforms import AddRandomWalkPE

from ..arguments import check_choice
from ..choices import NEED_GRAPHS, NETWORKS
from ..choices.models import BASELINES
from ..nn import PSCN, CategoricalEncoder, PatchyNet, RoleNet
from ..nn.encoder import one_hot
from ..patches import Patches
from ..transform import PatchySAN
from .baselines import WALK_LENGTH, Baseline
from .candidate import Candidate, Grid
from .context import Context
from .recipes import GRAPHS, NODES, Recipe, recipe_for

Builder = Callable[[int, int], Module]

MAX_CATEGORIES = 100_000
_ROLE_K = 24
_TRANSFORM_KEYS = frozenset(inspect.signature(PatchySAN).parameters)

# Word counts and other wide features say the same thing many times, and bear heavy dropout.
_WIDE_FEATURES, _WIDE_DROPOUT = 256, 0.8
_PSCN_GRID = [
    {"optimizer": "rmsprop", "lr": lr, "edges": edges, "hidden_channels": 128}
    for edges in (True, False)
    for lr in (1e-3, 3e-4)
]


def _network_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key not in _TRANSFORM_KEYS}


def _fields(options: Mapping[str, Any], **defaults: Any) -> PatchySAN:
    return PatchySAN(**(defaults | {key: options[key] for key in _TRANSFORM_KEYS & options.keys()}))


def _check_codes(context: Context) -> None:
    for key, counts in (("x", context.node_categories), ("edge_attr", context.edge_categories)):
        if counts and max(counts) > MAX_CATEGORIES:
            raise ValueError(
                f"Integers in '{key}' are categories, but it holds {max(counts) - 1:,}, and the "
                f"limit is {MAX_CATEGORIES:,}. If they are amounts, such as times, convert them "
                f"with '.double()'. If they are categories, number them from 0."
            )


def _stack_options(
    context: Context, options: Mapping[str, Any], has_slots: bool = False
) -> dict[str, Any]:
    arguments = {
        "in_channels": context.in_channels,
        "out_channels": context.out_channels,
        "edge_dim": context.edge_dim,
        **options,
    }
    _check_codes(context)
    # Where each block norms its input, an embedding must be large to last through the blocks.
    is_deep = options.get("block") == "pre_norm"
    # With slots, each edge channel costs a weight for every pair of them.
    std, edge_channels = 1.0 if is_deep else 0.3, 8 if is_deep and not has_slots else 4
    if context.node_categories:
        width = options["hidden_channels"]
        arguments["node_encoder"] = CategoricalEncoder(context.node_categories, width, std=std)
    if context.edge_categories and arguments["edge_dim"]:
        arguments["edge_encoder"] = CategoricalEncoder(
            context.edge_categories, edge_channels, std=std
        )
        arguments["edge_dim"] = edge_channels
    if context.on_nodes:
        if arguments.setdefault("pool", None) is not None:
            raise ValueError("A task on nodes takes no 'pool'")
        arguments.setdefault(
            "input_dropout", _WIDE_DROPOUT * (context.in_channels >= _WIDE_FEATURES)
        )
    return arguments


def _baseline(layer: str, context: Context, **options: Any) -> Module:
    unused = {} if BASELINES[layer].reads_edge_features else {"edge_dim": None}
    if unused and options.get("edge_dim"):
        raise ValueError(f"The model {layer!r} reads no edge features, so it takes no 'edge_dim'")
    return Baseline(layer, **_stack_options(context, {**options, **unused}))


def _walks(layer: str, context: Context, **options: Any) -> AddRandomWalkPE | None:
    return AddRandomWalkPE(WALK_LENGTH) if BASELINES[layer].needs_walks else None


class _RoleNet(RoleNet):
    """Edge weights reach it as features, as they do the other networks, and may be negative."""

    def forward(  # type: ignore[override]
        self,
        x: Tensor,
        edge_index: Tensor,
        patches: Patches | None = None,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
        num_graphs: int | None = None,
    ) -> Tensor:
        return super().forward(x, edge_index, patches, edge_attr, batch, None, num_graphs)


def _role(context: Context, **options: Any) -> Module:
    network = {"k": _ROLE_K, "block": "plain", "head": "mlp", **options}
    # At 0, the layers are told to ignore the edge features that they get.
    if "edge_dim" in network and context.edge_dim:
        network["edge_dim"] = network["edge_dim"] or 0
    return _RoleNet(**_stack_options(context, network))


def _role_fields(context: Context, **options: Any) -> PatchySAN:
    """Only its roles are read, so it keeps one slot field for each graph, and searches nothing."""
    k = options.get("k", _ROLE_K)
    return PatchySAN(
        k, width=1, labeling="degree", node_attrs=[], edge_attrs=[], exact=False, roles=True
    )


def _edge_dim(context: Context, options: Mapping[str, Any]) -> int | None:
    """Where nothing tells nodes apart, only the edges inside the fields can."""
    return options.get("edge_dim", context.edge_dim or (0 if context.constant_features else None))


def _patchy(context: Context, **options: Any) -> Module:
    network = {**_network_options(options), "edge_dim": _edge_dim(context, options)}
    return PatchyNet(
        k=options.get("k", context.k), **_stack_options(context, network, has_slots=True)
    )


def _patchy_fields(context: Context, **options: Any) -> PatchySAN:
    return _fields(options, k=context.k, edges=_edge_dim(context, options) is not None)


class _OneHotPSCN(PSCN):
    """The paper's network has no encoders, so integer codes reach it one-hot."""

    def __init__(self, context: Context, edges: bool = True, **options: Any) -> None:
        _check_codes(context)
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
            one_hot(value, counts) if counts else value
            for value, counts in zip((x, edge_attr), self.categories, strict=True)
        )
        return super().forward(x, edge_index, patches, edge_attr)


def _pscn_fields(context: Context, **options: Any) -> PatchySAN:
    use_attributes = not context.degree_features
    return _fields(options, k=context.k, width=context.width, use_attributes=use_attributes)


def check_level(name: str, on_nodes: bool) -> None:
    if on_nodes and name in NEED_GRAPHS:
        raise ValueError(f"The model {name!r} classifies whole graphs, but this task is on nodes")


def _grid(name: str, recipe: Recipe, changes: Mapping[str, Any]) -> Grid:
    if name == "pscn":
        return [{**setting, **changes} for setting in _PSCN_GRID]
    settings = [{**recipe.network, **recipe.own.get(name, {}), **each} for each in recipe.grid]
    # A penalty or an optimizer that is asked for replaces the recipe's way of regularizing.
    if changes.get("optimizer") == "muon" or "weight_decay" in changes:
        settings = [{**setting, "l2": None} for setting in settings]
    elif changes.get("l2") is not None and "optimizer" in recipe.network:
        settings = [{**setting, "optimizer": "adam", "weight_decay": None} for setting in settings]
    return [{**setting, **changes} for setting in settings]


def _grid_for(name: str, changes: Mapping[str, Any], context: Context) -> Grid:
    check_level(name, context.on_nodes)
    return _grid(name, recipe_for(context), changes)


def named_network(name: str, on_nodes: bool = False, **changes: Any) -> Candidate:
    """`named_model` for one of `choices.NETWORKS`."""
    build, transform = {
        "role": (_role, _role_fields),
        "patchy": (_patchy, _patchy_fields),
        "pscn": (_OneHotPSCN, _pscn_fields),
    }.get(check_choice("model", name, NETWORKS), (partial(_baseline, name), partial(_walks, name)))
    check_level(name, on_nodes)
    grid = _grid(name, NODES if on_nodes else GRAPHS, changes)
    grid_for = partial(_grid_for, name, changes)
    return Candidate(build, grid, transform, grid_for, name)  # type: ignore[arg-type]


def _from_channels(builder: Builder, context: Context) -> Module:
    return builder(context.in_channels, context.out_channels)


def as_candidate(model: str | Builder | Candidate, name: str = "model") -> Candidate:
    if isinstance(model, str):
        return named_network(model)
    if isinstance(model, Candidate):
        return model
    if callable(model) and not isinstance(model, Module):
        return Candidate(partial(_from_channels, model))
    raise TypeError(
        f"{name!r} must be the name of a network, a Candidate, or a function (in_channels, "
        f"out_channels) that builds a fresh network; got '{type(model).__name__}'"
    )
