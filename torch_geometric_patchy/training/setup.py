"""A fresh network, with all that stands between raw graphs and its loss."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, Module
from torch_geometric.data import Data

from ..nn import PatchyConv, PatchyNet, RoleConv, RoleNet
from ..pyg.internals import attributes
from .context import Context
from .optimization import OPTIMIZER_KEYS, Optimization
from .preprocessing import Preprocessing
from .tasks import Task, as_targets

Rows = Tensor | slice
ALL_ROWS = slice(None)
_BATCHES_FOR_STATISTICS = 6


@dataclass
class Setup:
    """What `Candidate.setup` returns, for a loop of your own. `fit` and `compare` use it too.

    Attributes:
        model: The network.
        fields: The transform that it needs after `preprocessing`, or None.
        preprocessing: The form and scale of the training examples.
        task: What is predicted, and how it is scored.
        context: The facts about the data that the network was built from.
        setting: The recipe's arguments for the network, its transform and its optimizer.
        num_examples: How many graphs or nodes there are to train on.
        name: The recipe's name, if it is one of the package's.
    """

    model: Module
    fields: Callable[[Data], Data] | None
    preprocessing: Preprocessing
    task: Task
    context: Context
    setting: dict[str, Any]
    num_examples: int
    name: str | None

    def transform(self, graph: Data) -> Data:
        """A raw graph as the network takes it, and with `y` as `loss` does."""
        graph = self.preprocessing(graph)
        if "y" in graph:
            rows = graph.num_nodes if self.task.on_nodes else 1
            y = as_targets(graph.y)
            graph.y = self.task.encode(y if isinstance(y, list) else y.reshape(rows, -1))
        return graph if self.fields is None else self.fields(graph)

    def optimization(self, steps: int) -> Optimization:
        """The optimizer, its schedule and the moving average, for a run of `steps` batches."""
        options = {key: value for key, value in self.setting.items() if key in OPTIMIZER_KEYS}
        return Optimization(self.model, steps, self.num_examples, **options)

    @cached_property
    def inputs(self) -> Mapping[str, inspect.Parameter] | None:
        """The attributes that `forward` names, or None if it takes the whole batch."""
        inputs = inputs_of(self.model)
        return None if len(inputs) <= 1 and "x" not in inputs else inputs

    def run(self, batch: Data, model: Module | None = None) -> Tensor:
        """The network's output. `model` may be a wrapper of it, such as a compiled one."""
        model = self.model if model is None else model
        device = next(self.model.parameters()).device
        if device.type != "cpu":
            batch = copy.copy(batch).to(device)
        if self.inputs is None:
            out = model(batch)
        else:
            given = {**attributes(batch), "num_graphs": getattr(batch, "num_graphs", 1)}
            named = {
                name: given[name] if name in given else getattr(batch, name, None)
                for name, parameter in self.inputs.items()
                if name in given or parameter.default is parameter.empty
            }
            out = model(**named)
        return out.unsqueeze(1) if out.dim() == 1 else out

    def loss(self, batch: Data, rows: Rows = ALL_ROWS, model: Module | None = None) -> Tensor:
        """`rows` picks the training nodes of a task on nodes. Amounts count in standard units."""
        out, y = self.run(batch, model)[rows], batch.y[rows]
        if "y" in self.preprocessing.scales:
            center, spread = (part.to(y.device) for part in self.preprocessing.scales["y"])
            y = ((y - center) / spread).float()
        return self.task.loss(out, y.to(out.device))

    def in_units(self, out: Tensor) -> Tensor:
        """Outputs on the CPU: logits, or amounts in the units of `y`."""
        out = out.float().cpu()
        if "y" not in self.preprocessing.scales:
            return out
        center, spread = self.preprocessing.scales["y"]
        return out * spread + center

    @torch.no_grad()
    def refresh_batch_norms(self, batches: Iterable[Data]) -> None:
        """Measure their statistics anew and without dropout, as averaged weights need."""
        norms = {m: m.momentum for m in self.model.modules() if isinstance(m, BatchNorm1d)}
        self.model.eval()
        for norm in norms:
            norm.reset_running_stats()
            norm.train().momentum = None
        for batch in islice(batches, _BATCHES_FOR_STATISTICS if norms else 0):
            self.run(batch)
        for norm, momentum in norms.items():
            norm.eval().momentum = momentum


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
