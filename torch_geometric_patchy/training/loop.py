"""Train one network on one split. `fit` and `compare` both run this loop."""

import copy
import math
import pickle
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.data import Batch, Data, InMemoryDataset
from tqdm.auto import tqdm

from ..fields.runtime.arrays import Int64s
from ..files import replacing
from .batches import Batches
from .optimization import Optimization
from .seeding import random_state, set_random_state
from .setup import ALL_ROWS, Rows, Setup
from .splits import Split

_MIN_STEPS_PER_EPOCH = 8
_SECONDS_BETWEEN_CHECKPOINTS = 1.0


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
    median_error: float | None = None


class _Evaluation(NamedTuple):
    """`score` and `median_error` are in the units of `y`."""

    score: float
    loss: float
    median_error: float | None


class Share(NamedTuple):
    """This process's place among those that train one network together."""

    rank: int = 0
    size: int = 1

    def of(self, ids: Int64s) -> Int64s:
        """Every process must take each step, even where there are fewer examples than processes."""
        return ids[self.rank % len(ids) :: self.size]


ALONE = Share()


class _Examples:
    """Batches, each with the rows of the output that count."""

    def __init__(self, setup: Setup, graphs: InMemoryDataset, split: Split, size: int) -> None:
        self.train_ids, self.held_out_size = split.train, size
        self.whole = Batch.from_data_list(list(graphs)) if setup.task.on_nodes else None
        self.cut = Batches(graphs, setup.inputs)
        # Small data sets get small batches, or an epoch would be a step or two.
        self.size = max(2, min(size, len(split.train) // _MIN_STEPS_PER_EPOCH))
        # A last batch of under half the size is dropped: its batch statistics would be noise.
        self.steps = 1 if self.whole else max(1, int(len(split.train) / self.size + 0.5))
        self.seed = int(torch.randint(2**31, ()))

    def training(self, epoch: int, share: Share = ALONE) -> Iterator[tuple[Data, Rows]]:
        """The order depends on the epoch alone, so processes and resumed runs agree on it."""
        if self.whole is not None:
            yield self.whole, torch.from_numpy(share.of(self.train_ids))
            return
        ids = np.random.default_rng([self.seed, epoch]).permutation(self.train_ids)
        for start in range(0, self.steps * self.size, self.size):
            yield self.cut(share.of(ids[start : start + self.size])), ALL_ROWS

    def held_out(self, ids: Int64s) -> list[tuple[Data, Rows]]:
        if self.whole is not None:
            return [(self.whole, torch.from_numpy(ids))]
        size = self.held_out_size
        return [(self.cut(ids[i : i + size]), ALL_ROWS) for i in range(0, len(ids), size)]

    def to(self, device: str) -> "_Examples":
        self.whole = None if self.whole is None else self.whole.to(device)
        return self


@dataclass
class _Record:
    """How far a run has come. `best` is the signed validation score, and the negated loss."""

    epoch: int = 0
    best: tuple[float, float] = (-math.inf, -math.inf)
    best_epoch: int = 0
    best_state: dict[str, Any] = field(default_factory=dict)
    test_by_epoch: list[float] = field(default_factory=list)


def train(
    setup: Setup,
    graphs: InMemoryDataset,
    split: Split,
    budget: Budget,
    *,
    progress: bool = False,
    checkpoint: Path | None = None,
    share: Share = ALONE,
) -> Scores:
    """Choose the epoch on the validation set, keep its weights, and only then score the test."""
    model, task = setup.model.to(budget.device), setup.task
    examples = _Examples(setup, graphs, split, budget.batch_size).to(budget.device)
    validation = examples.held_out(split.validation)
    test = examples.held_out(split.test) if budget.score_test else []
    _evaluate(setup, validation)  # Gives lazy layers their parameters, and fails early.
    optimization, record = setup.optimization(budget.epochs * examples.steps), _Record()
    if checkpoint is not None:
        record = _resume(checkpoint, setup, optimization, budget, share)
    shared = model
    if share.size > 1:
        # Batch statistics need no exchange: each process measures the same ones before it scores.
        shared = DistributedDataParallel(
            model, broadcast_buffers=False, find_unused_parameters=True
        )

    saved_at, is_first = time.monotonic(), share.rank == 0
    bar = tqdm(
        total=budget.epochs, initial=record.epoch, unit="epoch", disable=not (progress and is_first)
    )
    with bar:
        while record.epoch < budget.epochs:
            record.epoch += 1
            model.train()
            with optimization.training():
                for batch, rows in examples.training(record.epoch, share):
                    optimization.step(setup.loss(batch, rows, shared))
            with optimization.averaged_weights():
                setup.refresh_batch_norms(batch for batch, _ in examples.training(record.epoch))
                score, loss, _ = _evaluate(setup, validation)
                if (task.sign * score, -loss) > record.best:
                    record.best, record.best_epoch = (task.sign * score, -loss), record.epoch
                    record.best_state = copy.deepcopy(model.state_dict())
                if budget.optimistic:
                    record.test_by_epoch.append(_evaluate(setup, test).score)
            is_due = time.monotonic() > saved_at + _SECONDS_BETWEEN_CHECKPOINTS
            if checkpoint and is_first and (is_due or record.epoch == budget.epochs):
                _save(checkpoint, setup, optimization, budget, record)
                saved_at = time.monotonic()
            best = task.sign * record.best[0]
            bar.set_postfix_str(f"validation {task.metric} {score:.4g}, best {best:.4g}", False)
            bar.update()
    model.load_state_dict(record.best_state)
    tested = _evaluate(setup, test) if test else None
    return Scores(
        validation=task.sign * record.best[0],
        test=tested.score if tested else None,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        epoch=record.best_epoch,
        test_by_epoch=record.test_by_epoch or None,
        median_error=tested.median_error if tested else None,
    )


@torch.no_grad()
def _evaluate(setup: Setup, batches: list[tuple[Data, Rows]]) -> _Evaluation:
    setup.model.eval()
    out = torch.cat([setup.run(batch)[rows] for batch, rows in batches])
    out, y = setup.in_units(out), torch.cat([batch.y[rows] for batch, rows in batches]).cpu()
    loss = setup.task.loss(out, y).item()
    if not math.isfinite(loss):
        raise FloatingPointError("Training diverged: the loss is not finite")
    return _Evaluation(setup.task.score(out, y), loss, setup.task.median_error(out, y))


def _save(
    file: Path, setup: Setup, optimization: Optimization, budget: Budget, record: _Record
) -> None:
    state = {
        "weights": setup.model.state_dict(),
        "optimization": optimization.state_dict(),
        "record": vars(record),
        "random": random_state(budget.device),
    }
    with replacing(file) as draft:
        torch.save(state, draft)


def _resume(
    file: Path, setup: Setup, optimization: Optimization, budget: Budget, share: Share
) -> _Record:
    """Go on from `file`. If it is missing or was cut, the run starts again."""
    found: list[Any] = [None]
    if share.rank == 0:
        try:
            found = [torch.load(file, "cpu", weights_only=True)]
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
            found = [None]
    if share.size > 1:
        distributed.broadcast_object_list(found)
    if (state := found[0]) is None:
        return _Record()
    setup.model.load_state_dict(state["weights"])
    optimization.load_state_dict(state["optimization"])
    set_random_state(state["random"], budget.device)
    return _Record(**state["record"])
