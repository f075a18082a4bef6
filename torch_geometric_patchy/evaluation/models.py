"""The models that a comparison can name: the networks, and two baselines without one."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..arguments import check_choice
from ..choices import DEFAULT_MODELS, MODELS, NEED_GRAPHS, NETWORKS
from ..training.candidate import Candidate
from ..training.context import Context
from ..training.networks import Builder, as_candidate, check_level, named_network
from .classical import FieldRegression, SubtreeKernel

Model = Candidate | FieldRegression | SubtreeKernel


def named_model(name: str, on_nodes: bool = False, **changes: Any) -> Model:
    """The recipe of one of `choices.MODELS`, with `changes` made to each of its settings.

    A network's settings follow the data that it meets. Until then, its `grid` shows those for
    graphs, or with `on_nodes=True` those for nodes. "patchy" and "pscn" take the arguments of their
    network and of `PatchySAN`.
    """
    if check_choice("model", name, MODELS) in NETWORKS:
        return named_network(name, on_nodes, **changes)
    check_level(name, on_nodes)
    kind = SubtreeKernel if name == "wl-svm" else FieldRegression
    return kind([{**setting, **changes} for setting in kind.DEFAULT_GRID])


def resolve_models(
    models: Sequence[str] | Mapping[str, str | Builder | Model] | None,
    context: Context,
    grid: bool,
    parameters: int | None,
) -> dict[str, Model]:
    if models is None:
        models = [name for name in DEFAULT_MODELS if not (context.on_nodes and name in NEED_GRAPHS)]
    if not isinstance(models, Mapping):
        names = [models] if isinstance(models, str) else models
        models = {check_choice("model", name, MODELS): name for name in names}
    resolved: dict[str, Model] = {}
    for name, model in models.items():
        model = named_model(model, context.on_nodes) if isinstance(model, str) else model
        if isinstance(model, FieldRegression | SubtreeKernel):
            resolved[name] = model
        else:
            resolved[name] = as_candidate(model, name).settled(context, parameters)
    sizes = {name: len(model.grid) for name, model in resolved.items()}
    if not sizes or not all(sizes.values()):
        raise ValueError("There must be at least one model, and each needs at least one setting")
    if grid and len(set(sizes.values())) > 1:
        raise ValueError(f"A fair comparison needs grids of one size, got {sizes}")
    for name, model in resolved.items():
        for setting in model.grid[: None if grid else 1]:
            try:
                model.check(context, setting)
            except (TypeError, ValueError) as error:
                raise type(error)(f"Model {name!r}: {error}") from error
    return resolved
