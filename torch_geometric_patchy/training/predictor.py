"""A trained network that takes raw graphs, and its file. docs/formats.md describes the file."""

import io
import json
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from ..files import replacing
from ..io.molecules import featurize
from ..pyg.attributes import EDGE_ATTRS, NODE_ATTRS
from ..transform import PatchySAN
from .attribution import node_scores
from .candidate import Candidate, is_plain
from .context import Context
from .networks import Builder, as_candidate
from .plan import versions
from .preprocessing import Preprocessing
from .problem import check_stored_fields
from .seeding import seeded
from .setup import Setup
from .tasks import Task

FORMAT_KEY, FORMAT_VERSION = "patchy_predictor", 1
_GRAPHS_AT_ONCE, _NODES_AT_ONCE = 128, 50_000

Graphs: TypeAlias = Data | str | Iterable[Data] | Iterable[str]


class Predictor:
    """What `fit` and `load` return. `Predictor(setup)` wraps a network that you trained yourself.

    Attributes:
        model: The network, in eval mode.
        scores: Its "validation" and "test" scores, in `task.metric`, and the chosen "epoch".
        schema: How a table's columns became tensors, if it was trained on one.
        checkpoint: The file that `fit` left in its `resume` folder, or None.
    """

    def __init__(
        self,
        setup: Setup,
        scores: dict[str, Any] | None = None,
        schema: dict[str, Any] | None = None,
    ) -> None:
        self.setup, self.model, self.task = setup, setup.model.eval(), setup.task
        self.scores, self.schema = scores or {}, schema or {}
        self.checkpoint: Path | None = None

    @property
    def classes(self) -> list[Any]:
        """In a classification: the class of each column that `predict` returns."""
        names = self.schema.get("classes")
        return [value if names is None else names[value] for value in self.task.classes]

    @property
    def targets(self) -> list[str]:
        """The names of the columns of `y`."""
        count = 1 if self.task.kind == "classification" else self.task.out_channels
        return self.schema.get("targets") or [f"y_{i}" if count > 1 else "y" for i in range(count)]

    def to(self, device: str | torch.device) -> "Predictor":
        self.model.to(device)
        return self

    @torch.no_grad()
    def predict(self, graphs: Graphs) -> Tensor:
        """Amounts in the units of `y`, or probabilities: a row for each graph, or for each node.

        Args:
            graphs: One raw graph, a batch, or any number of graphs. A model of molecules also takes
                SMILES, and gives a row of NaN for one that cannot be parsed.
        """
        if self.model.training:
            self.model.eval()
        if isinstance(graphs, Batch):
            graphs = graphs.to_data_list()
        items: Any = [graphs] if isinstance(graphs, Data | str) else graphs
        parts = [self._predict_part(first, part) for first, part in _in_parts(items)]
        out = torch.cat(parts) if parts else torch.empty(0, self.task.out_channels)
        if self.task.kind == "regression":
            return out
        return out.softmax(1) if self.task.kind == "classification" else out.sigmoid()

    def _predict_part(self, first: int, part: list[Any]) -> Tensor:
        if not isinstance(part[0], str):
            return self.setup.in_units(self.setup.run(self._batch(part, first)))
        molecules = featurize([text.strip() for text in part])
        out = self.setup.in_units(torch.full((len(part), self.task.out_channels), torch.nan))
        if molecules.is_valid.any():
            if self.setup.name is None:
                batch = self._batch(molecules.graphs(), first)
            else:
                batch = self._with_fields(self.setup.preprocessing(molecules.batch()))
            out[torch.from_numpy(molecules.is_valid)] = self.setup.in_units(self.setup.run(batch))
        return out

    def _batch(self, graphs: list[Data], first: int = 0) -> Data:
        setup, ready = self.setup, []
        for number, graph in enumerate(graphs, first):
            try:
                ready.append(self._inputs_of(graph))
            except (TypeError, ValueError) as error:
                raise type(error)(f"Graph {number}: {error}") from None
        if setup.name is None:
            return Batch.from_data_list(list(map(setup.fields, ready)) if setup.fields else ready)
        if len(ready) > 1:
            return self._with_fields(Batch.from_data_list(ready))
        ready[0].batch = torch.zeros(ready[0].x.size(0), dtype=torch.long)
        return self._with_fields(ready[0])

    def _inputs_of(self, raw: Data) -> Data:
        graph = self.setup.preprocessing(raw)
        if self.setup.name is not None:
            return Data(**{key: value for key, value in graph if key in self._read_keys})
        if self.setup.fields is None and "patches" in (self.setup.inputs or ()):
            check_stored_fields(raw)  # The model was trained on fields that came with the data.
        graph.y = None
        return graph

    @cached_property
    def _read_keys(self) -> set[str]:
        """What a named network and its transform read. Graphs need not agree in anything else."""
        keys, fields = {"x", "edge_index", "edge_attr"}, self.setup.fields
        if isinstance(fields, PatchySAN):
            keys.update(NODE_ATTRS if fields.node_attrs is None else fields.node_attrs)
            keys.update(EDGE_ATTRS if fields.edge_attrs is None else fields.edge_attrs)
        return keys

    def _with_fields(self, batch: Data) -> Data:
        # Its layers find the roles sooner than the transform, which also makes slots.
        skips = self.setup.name == "role" or self.setup.fields is None
        return batch if skips else self.setup.fields(batch)  # type: ignore[misc]

    def explain(
        self, graph: Data | str, target: int | None = None, node: int | None = None
    ) -> Tensor:
        """A score for each node: how much its presence raises one output, by integrated gradients.

        Nodes that a symmetry exchanges get equal scores, unless the network has ordered ties.

        Args:
            graph: One raw graph, or a SMILES.
            target: The column of `predict` to explain. By default the likeliest class, or 0.
            node: In a task on nodes, whose prediction to explain.
        """
        if isinstance(graph, str):
            if not (parsed := featurize([graph.strip()]).graphs()):
                raise ValueError(f"The SMILES {graph!r} cannot be parsed")
            graph = parsed[0]
        if isinstance(graph, Batch):
            raise TypeError("'explain' takes one graph, not a batch")
        if (node is None) == self.task.on_nodes:
            raise ValueError("'node' is needed in a task on nodes, and only there")
        self.model.eval()
        return node_scores(self.setup, self._batch([graph]), target, node)

    def save(self, path: str | Path) -> None:
        """Write one file, all of it or none, that loads with `weights_only=True`."""
        setup = self.setup
        setting = {key: value for key, value in setup.setting.items() if is_plain(value)}
        is_storable = isinstance(setup.fields, PatchySAN) and is_plain(vars(setup.fields))
        content = {
            FORMAT_KEY: FORMAT_VERSION,
            "versions": versions(),
            "model": setup.name if len(setting) == len(setup.setting) else None,
            "setting": json.loads(json.dumps(setting)),
            "context": asdict(setup.context),
            "transform": vars(setup.fields) if is_storable else None,
            "preprocessing": asdict(setup.preprocessing),
            "task": asdict(setup.task),
            "num_examples": setup.num_examples,
            "schema": self.schema,
            "scores": self.scores,
            "weights": {key: _on_cpu(value) for key, value in self.model.state_dict().items()},
        }
        with replacing(Path(path).expanduser()) as draft:
            torch.save(content, draft)

    def __repr__(self) -> str:
        name = self.setup.name or type(self.model).__name__
        return f"Predictor({name}, {self.task.kind} of {', '.join(self.targets)})"


def load(path: str | Path, model: Builder | Candidate | None = None) -> Predictor:
    """Read what `Predictor.save` wrote, onto the CPU. It runs no code from the file.

    Args:
        path: The file.
        model: For a network of your own, what you gave `fit` as its `model`.
    """
    content = io.BytesIO(Path(path).expanduser().read_bytes())
    try:
        stored = torch.load(content, "cpu", weights_only=True)
    except (RuntimeError, EOFError, KeyError, IndexError, ValueError, pickle.UnpicklingError):
        stored = None
    if not isinstance(stored, dict) or FORMAT_KEY not in stored:
        raise ValueError(f"{path} is not a file that a predictor saved, or it is damaged")
    if stored[FORMAT_KEY] > FORMAT_VERSION:
        raise ValueError(f"{path} is from a newer torch_geometric_patchy. Upgrade to read it.")
    if model is None and stored["model"] is None:
        raise ValueError(
            f"{path} holds a network of your own, but not its code. Call load(path, model) with "
            f"the model that you gave to fit."
        )
    context, recipe = Context(**stored["context"]), as_candidate(model or stored["model"])
    setting = stored["setting"]
    if model is not None:
        setting = {**recipe.settled(context).grid[0], **setting}
    with seeded(0):
        network, fields = recipe.make(context, setting)
    network.load_state_dict(stored["weights"])
    setup = Setup(
        network,
        fields if stored["transform"] is None else PatchySAN(**stored["transform"]),
        Preprocessing(**stored["preprocessing"]),
        Task(**stored["task"]),
        context,
        setting,
        stored["num_examples"],
        recipe.name_with(setting),
    )
    return Predictor(setup, stored["scores"], stored["schema"])


def _in_parts(items: Iterable[Any]) -> Iterator[tuple[int, list[Any]]]:
    """Lists that are small enough for a batch, each after the number of its first item."""
    first = size = 0
    part: list[Any] = []
    for item in items:
        if not isinstance(item, Data | str):
            raise TypeError(f"Expected graphs or SMILES, got '{type(item).__name__}'")
        if part and (
            len(part) == _GRAPHS_AT_ONCE or size > _NODES_AT_ONCE or type(item) is not type(part[0])
        ):
            yield first, part
            first, size, part = first + len(part), 0, []
        part.append(item)
        size += len(item) if isinstance(item, str) else item.num_nodes or 0
    if part:
        yield first, part


def _on_cpu(value: Any) -> Any:
    return value.cpu() if isinstance(value, Tensor) else value
