"""Train one network on one split."""

import copy
import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, Module
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from ..nn import PatchyConv, PatchyNet, RoleConv, RoleNet
from .optimization import Optimization
from .splits import Split
from .tasks import Task

_MIN_STEPS_PER_EPOCH = 8
_BATCHES_FOR_STATISTICS = 6


@dataclass(frozen=True)
class Budget:
    """What every model gets. Without `score_test`, no model sees a test example."""

    epochs: int
    batch_size: int
    device: str
    score_test: bool
    optimistic: bool


class Scores(NamedTuple):
    """`validation` and `test` are those of the chosen epoch, which counts from 1."""

    validation: float
    test: float | None
    parameters: int
    epoch: int | None = None
    test_by_epoch: list[float] | None = None


class _Examples(NamedTuple):
    """Batches, and for a task on nodes the rows of the output that count."""

    batches: Iterable[Data]
    rows: Tensor | slice


def inputs_of(model: Module) -> Mapping[str, inspect.Parameter]:
    parameters = dict(inspect.signature(model.forward).parameters)
    if _refuses_edge_attr(model):
        del parameters["edge_attr"]
    return {n: p for n, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _refuses_edge_attr(model: Module) -> bool:
    """Our own networks name `edge_attr` even when they were built without `edge_dim`."""
    kinds = PatchyConv, PatchyNet, RoleConv, RoleNet
    layers = (layer for layer in model.modules() if isinstance(layer, PatchyConv | RoleConv))
    is_ours = any(type(model).forward is kind.forward for kind in kinds)
    return is_ours and next(layers).edge_dim is None


class _Caller:
    """Gives `forward` the attributes that its parameters name, or the whole batch."""

    def __init__(self, model: Module, device: str) -> None:
        self.model, self.device, self.inputs = model, device, inputs_of(model)

    def __call__(self, batch: Data, rows: Tensor | slice) -> tuple[Tensor, Tensor]:
        if self.device != "cpu":
            batch = copy.copy(batch).to(self.device)
        if len(self.inputs) <= 1 and "x" not in self.inputs:
            out = self.model(batch)
        else:
            named = {
                name: batch.num_graphs if name == "num_graphs" else getattr(batch, name, None)
                for name, parameter in self.inputs.items()
                if name in batch or name == "num_graphs" or parameter.default is parameter.empty
            }
            out = self.model(**named)
        return (out.unsqueeze(1) if out.dim() == 1 else out)[rows], batch.y[rows]


def _examples(graphs: Sequence[Data], split: Split, task: Task, budget: Budget) -> list[_Examples]:
    if task.on_nodes:
        whole = [Batch.from_data_list(list(graphs))]
        return [_Examples(whole, torch.as_tensor(ids, device=budget.device)) for ids in split]
    # Small data sets get small batches, or an epoch would be a step or two.
    size = max(2, min(budget.batch_size, len(split.train) // _MIN_STEPS_PER_EPOCH))
    train, validation, test = ([graphs[i] for i in ids] for ids in split)
    # A last batch of under half the size is dropped: its batch statistics would be noise.
    loader = DataLoader(
        train, size, shuffle=True, drop_last=len(train) % size < size / 2 < len(train)
    )
    held_out = [list(DataLoader(part, budget.batch_size)) for part in (validation, test)]
    return [_Examples(batches, slice(None)) for batches in (loader, *held_out)]


def train(
    model: Module,
    graphs: Sequence[Data],
    split: Split,
    task: Task,
    budget: Budget,
    optimizer_settings: Mapping[str, Any],
) -> Scores:
    """Choose the epoch on the validation set, and only then score the test set."""
    training, validation, test = _examples(graphs, split, task, budget)
    call = _Caller(model.to(budget.device), budget.device)
    # Regression trains on standardized targets, and is scored in the units of `y`.
    center, spread = _target_scale(training, task, budget.device)

    @torch.no_grad()
    def evaluate(examples: _Examples) -> tuple[float, float]:
        model.eval()
        outs, ys = zip(*(call(batch, examples.rows) for batch in examples.batches), strict=True)
        out, y = (torch.cat(outs).float() * spread + center).cpu(), torch.cat(ys).cpu()
        loss = task.loss(out, y).item()
        if not math.isfinite(loss):
            raise FloatingPointError("Training diverged: the loss is not finite")
        return task.score(out, y), loss

    evaluate(validation)  # Gives lazy layers their parameters, and fails early on a bad model.
    steps = budget.epochs * len(training.batches)  # type: ignore[arg-type]
    optimization = Optimization(model, steps, len(split.train), **optimizer_settings)
    best, best_epoch, best_state = (-math.inf, -math.inf), 0, {}
    test_by_epoch = []
    for epoch in range(1, budget.epochs + 1):
        model.train()
        for batch in training.batches:
            out, y = call(batch, training.rows)
            y = (y - center) / spread if task.kind == "regression" else y
            optimization.step(task.loss(out, y))
        with optimization.averaged_weights():
            _refresh_batch_norms(call, training)
            score, loss = evaluate(validation)
            if (task.sign * score, -loss) > best:
                best, best_epoch = (task.sign * score, -loss), epoch
                best_state = copy.deepcopy(model.state_dict())
            if budget.optimistic:
                test_by_epoch.append(evaluate(test)[0])
    model.load_state_dict(best_state)
    return Scores(
        validation=task.sign * best[0],
        test=evaluate(test)[0] if budget.score_test else None,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        epoch=best_epoch,
        test_by_epoch=test_by_epoch or None,
    )


@torch.no_grad()
def _refresh_batch_norms(call: _Caller, training: _Examples) -> None:
    """Measure the statistics anew, without dropout. Stale ones would make early epochs look bad."""
    norms = {m: m.momentum for m in call.model.modules() if isinstance(m, BatchNorm1d)}
    call.model.eval()
    for norm in norms:
        norm.reset_running_stats()
        norm.train().momentum = None
    for batch in islice(training.batches, _BATCHES_FOR_STATISTICS if norms else 0):
        call(batch, training.rows)
    for norm, momentum in norms.items():
        norm.momentum = momentum


def _target_scale(training: _Examples, task: Task, device: str) -> tuple[Tensor, Tensor]:
    if task.kind != "regression":
        return torch.zeros((), device=device), torch.ones((), device=device)
    graphs = getattr(training.batches, "dataset", training.batches)
    y = torch.cat([graph.y for graph in graphs]).to(device)[training.rows]
    center = y.nanmean(0).nan_to_num()
    spread = (y - center).square().nanmean(0).sqrt()
    return center, torch.where(spread > 0, spread, 1)
