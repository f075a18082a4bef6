"""Which nodes a prediction rests on, by integrated gradients (Sundararajan et al., 2017)."""

import copy
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn import Embedding, Module
from torch_geometric.data import Data

from ..arguments import check_integer
from ..nn import CategoricalEncoder
from ..nn.stack import Stack
from .setup import Setup

_STEPS, _HALVINGS, _TOLERANCE = 16, 5, 1e-3


def node_scores(setup: Setup, graph: Data, target: int | None, node: int | None) -> Tensor:
    """All nodes' features fade in together from zero, and each gets what its own fading adds.

    So the scores add up to about the output less that of the same edges without features. They are
    in the units of `y`, or in logits, less their mean over the classes.
    """
    size, task = graph.x.size(0), setup.task
    row = 0 if node is None else check_integer("node", node, 0, size - 1)
    with torch.no_grad():
        out = setup.run(graph)
    if target is None:
        target = int(out[row].argmax()) if task.kind == "classification" else 0
    target = check_integer("target", target, 0, task.out_channels - 1)

    if isinstance(setup.model, Stack):
        # In float32, rounding puts symmetric nodes on different sides of a ReLU or a maximum.
        setup = replace(setup, model=copy.deepcopy(setup.model).cpu().double())
        graph = copy.copy(graph).apply(lambda t: t.double() if t.is_floating_point() else t)
    embedding = _node_embedding(setup.model, graph)

    @cache
    def at(strength: float) -> tuple[float, Tensor]:
        fade = torch.full((size,), strength, requires_grad=True)
        with torch.enable_grad():
            faded = setup.in_units(_run_faded(setup, graph, embedding, fade))[row]
            value = faded[target] - (faded.mean() if task.kind == "classification" else 0)
            return value.item(), torch.autograd.grad(value, fade)[0]

    def integral(start: float, stop: float, halvings: int) -> Tensor:
        """Norms make a network steep in places, so a step is halved until it explains its rise."""
        middle = (start + stop) / 2
        scores = at(middle)[1] * (stop - start)
        if halvings == 0 or abs(scores.sum() - (at(stop)[0] - at(start)[0])) <= tolerance:
            return scores
        return integral(start, middle, halvings - 1) + integral(middle, stop, halvings - 1)

    bounds = [step / _STEPS for step in range(_STEPS + 1)]
    values = [at(bound)[0] for bound in bounds]
    tolerance = _TOLERANCE * (max(values) - min(values)) + 1e-6 * max(map(abs, values))
    return torch.stack([integral(*step, _HALVINGS) for step in pairwise(bounds)]).sum(0)


def _node_embedding(model: Module, graph: Data) -> Module | None:
    """The module whose output fades, or None if `x` itself does."""
    if isinstance(model, Stack):
        return model.lin
    if graph.x.is_floating_point():
        return None
    kinds = CategoricalEncoder, Embedding
    if found := next((part for part in model.modules() if isinstance(part, kinds)), None):
        return found
    raise ValueError("To explain a network on integer codes, it must start with an embedding")


def _run_faded(setup: Setup, graph: Data, embedding: Module | None, fade: Tensor) -> Tensor:
    def scaled(rows: Tensor) -> Tensor:
        if rows.size(0) != len(fade):
            raise ValueError("To explain this network, its first embedding must be the nodes'")
        return rows * fade.to(rows.device).view(-1, *[1] * (rows.dim() - 1))

    def hook(module: Module, inputs: Any, out: Tensor) -> Tensor:
        return scaled(out)

    if embedding is None:
        return setup.run(copy.copy(graph).update({"x": scaled(graph.x)}))
    with embedding.register_forward_hook(hook):
        return setup.run(graph)
