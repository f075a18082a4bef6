"""A recipe: how a network, its transform and its optimizer are built."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch.nn import Linear, Module
from torch_geometric.data import Data, InMemoryDataset

from ..fields.runtime.lanes import LANES
from ..io.targets import labeled
from ..nn import CategoricalEncoder, PatchyConv, RoleConv
from ..patches.format import Patches, unpack
from ..pyg.datasets import as_in_memory
from ..pyg.internals import attributes, storage_of
from ..transform import PatchySAN
from .context import Context, context_of
from .loop import Budget, Scores, train
from .optimization import OPTIMIZER_KEYS, Optimization
from .problem import Problem, preprocessing_of, read_problem, scaled_graphs, training_rows
from .setup import Setup, inputs_of
from .splits import Split, splits_from_masks

Grid = Sequence[Mapping[str, Any]]
_MAX_CHANNELS = 2**14


@dataclass(frozen=True)
class Candidate:
    """A recipe for `fit` and `compare`, with the settings to choose from.

    The network's `forward` gets the attributes of the batch that its parameters name, such as `x`,
    `edge_index`, `patches`, `edge_attr` and `batch`. One with a single parameter gets the batch.

    Attributes:
        build: Called as `build(context, **setting)` to make a fresh network.
        grid: The settings, of which the first is the default. The keys "optimizer" ("adam", "muon"
            or "rmsprop"), "lr", "weight_decay", "l2", "schedule" and "matmul_precision" go to the
            optimizer instead.
        transform: Called like `build`, to make a transform for the graphs. Without it, a network
            that takes `patches` gets the stored fields, or those of `PatchySAN(k, edges=True)`.
            One with a `RoleConv` gets roles, at that layer's `k`.
        grid_for: If the settings depend on the data: called with the context to replace `grid`.
        name: Set by `named_model`. A saved predictor needs no other word of such a recipe.
        version: Lets `resume` reuse the runs of a recipe of your own. Change it with
            anything that the network or its transform computes. Without it they are never reused.
    """

    build: Callable[..., Module]
    grid: Grid = ({},)
    transform: Callable[..., Callable[[Data], Data] | None] | None = None
    grid_for: Callable[[Context], Grid] | None = None
    name: str | None = None
    version: str | int | None = None

    def setup(
        self,
        graphs: Data | Iterable[Data],
        *,
        task: str | None = None,
        metric: str | None = None,
        k: int = 10,
    ) -> Setup:
        """Build the default setting for these training graphs, or this graph's `train_mask`."""
        problem = read_problem(graphs, task, metric)
        ids = labeled(problem.targets)
        if problem.task.on_nodes and (masks := splits_from_masks(problem.graphs[0])):
            ids = np.intersect1d(ids, np.flatnonzero(masks[0]["train"]))
        split = Split(ids, ids[:0], ids[:0])
        context = context_of(problem, split, k)
        return self.setup_for(problem, split, context, self.settled(context).grid[0])

    def settled(self, context: Context, parameters: int | None = None) -> "Candidate":
        """With the grid for this data, and each "hidden_channels" as wide as `parameters` allow."""
        grid = self.grid if self.grid_for is None else self.grid_for(context)
        if parameters is not None:
            grid = [self._sized(context, setting, parameters) for setting in grid]
        return replace(self, grid=grid, grid_for=None)

    def _sized(self, context: Context, setting: Mapping[str, Any], limit: int) -> Mapping[str, Any]:
        if "hidden_channels" not in setting:
            raise ValueError(
                "To size a network by 'parameters', give it a 'hidden_channels' setting"
            )

        def count(channels: int) -> int:
            model, _ = self.make(context, {**setting, "hidden_channels": channels})
            return sum(parameter.numel() for parameter in model.parameters())

        if (smallest := count(1)) > limit:
            raise ValueError(f"A network needs {smallest:,} parameters or more, not {limit:,}")
        fits, too_wide = 1, 2
        while too_wide < _MAX_CHANNELS and count(too_wide) <= limit:
            fits, too_wide = too_wide, 2 * too_wide
        while too_wide - fits > 1:
            middle = (fits + too_wide) // 2
            fits, too_wide = (middle, too_wide) if count(middle) <= limit else (fits, middle)
        # `RoleConv` works on whole blocks of channels, so a channel or two more cost it dearly.
        model, _ = self.make(context, {**setting, "hidden_channels": fits})
        if fits % LANES <= fits // 20 and any(isinstance(m, RoleConv) for m in model.modules()):
            fits -= fits % LANES
        return {**setting, "hidden_channels": fits}

    def setup_for(
        self, problem: Problem, split: Split, context: Context, setting: Mapping[str, Any]
    ) -> Setup:
        model, fields = self.make(context, setting)
        if fields is None and "patches" in inputs_of(model):
            fields = missing_fields(
                model, attributes(storage_of(problem.graphs)).get("patches"), context.k
            )
        seen = training_rows(problem, split)
        for key, name in (("x", "node_encoder"), ("edge_attr", "edge_encoder")):
            if self.name and isinstance(encoder := getattr(model, name, None), CategoricalEncoder):
                encoder.clear_all_but(seen[key])
        preprocessing, count = preprocessing_of(problem, split, seen), len(split.train)
        return Setup(
            model,
            fields,
            preprocessing,
            problem.task,
            context,
            dict(setting),
            count,
            self.name_with(setting),
        )

    def name_with(self, setting: Mapping[str, Any]) -> str | None:
        """A labeling of the user's own makes the recipe the user's own."""
        return None if callable(setting.get("labeling")) else self.name

    def fit(
        self,
        problem: Problem,
        split: Split,
        context: Context,
        setting: Mapping[str, Any],
        budget: Budget,
    ) -> Scores:
        setup = self.setup_for(problem, split, context, setting)
        return train(setup, prepared_graphs(problem, setup), split, budget)

    def identity(self, setting: Mapping[str, Any]) -> str | None:
        """What stands for the recipe's code in a run's key. None if that code is the user's own.

        No digest could follow all that such code calls and reads, so only a `version` will do.
        """
        if self.version is not None:
            return f"{self.name} {self.version!r}"
        is_ours = all(map(_is_ours, filter(None, (self.build, self.transform))))
        return self.name if is_ours and is_plain(setting) else None

    def check(self, context: Context, setting: Mapping[str, Any]) -> None:
        """Raise what `setting` would, before any model is trained."""
        self.make(context, setting)
        options = {key: value for key, value in setting.items() if key in OPTIMIZER_KEYS}
        Optimization(Linear(1, 1), 1, 1, **options)

    def make(self, context: Context, setting: Mapping[str, Any]) -> tuple[Module, Any]:
        """A fresh network, and the recipe's own transform."""
        options = {key: value for key, value in setting.items() if key not in OPTIMIZER_KEYS}
        model = self.build(context, **options)
        if not isinstance(model, Module):
            raise TypeError(
                f"A model must be built as a torch Module, got '{type(model).__name__}'"
            )
        for part in model.modules():
            if isinstance(part, CategoricalEncoder):
                part.allows_unknown = True
        return model, self.transform and self.transform(context, **options)


def prepared_graphs(problem: Problem, setup: Setup) -> InMemoryDataset:
    """What `setup.transform` gives for each graph, all at once."""
    graphs = scaled_graphs(problem, setup.preprocessing)
    if isinstance(setup.fields, PatchySAN):
        return setup.fields.transform_dataset(graphs, progress=False)
    return graphs if setup.fields is None else as_in_memory(map(setup.fields, graphs))


def missing_fields(model: Module, stored: Patches | None, k: int) -> PatchySAN | None:
    role_layer = next((layer for layer in model.modules() if isinstance(layer, RoleConv)), None)
    if role_layer is None:
        return PatchySAN(k, edges=True) if stored is None else None
    if stored is not None and unpack(stored).roles is not None:
        return None
    has_slots = any(isinstance(layer, PatchyConv) for layer in model.modules())
    return PatchySAN(role_layer.k, edges=has_slots, roles=True)


def _is_ours(function: Callable[..., Any]) -> bool:
    module = getattr(getattr(function, "func", function), "__module__", "")
    return module.startswith(__package__ or "")


def is_plain(value: object) -> bool:
    try:
        json.dumps(value)
    except TypeError:
        return False
    return True
