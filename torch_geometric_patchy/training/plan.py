"""What `fit` and `compare` settle before any training: the splits, the budget and a run's key."""

import hashlib
import json
import platform
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch_geometric.data import Data

from ..arguments import check_integer, check_optional_integer
from ..fields.builder import MAX_K
from ..io.labeled import LabeledGraphs
from .context import Context, context_of
from .loop import Budget
from .problem import Problem, read_problem
from .recipes import recipe_for
from .splits import Split, Splits, make_splits, read_splits, splits_from_masks, with_validation

_PACKAGES = ("torch-geometric-patchy", "torch", "torch-geometric", "numpy", "scikit-learn")
_FIELD_PACKAGES = ("igraph", "pynauty", "scipy")
_NO_SCORES = ("cli", "graph_files", "viz")


class Plan(NamedTuple):
    problem: Problem
    splits: list[Split]
    contexts: list[Context]
    budget: Budget
    seed: int

    def seed_of(self, fold: int, repeat: int = 0) -> int:
        return self.seed + 1009 * fold + repeat

    def key(
        self, model: Any, setting: Mapping[str, Any], fold: int, seed: int, data: str
    ) -> str | None:
        """Equal for two runs only if their `data` digest, split, settings, seed and code are.

        None for a run that must not be reused, because nothing tells whether its code has changed.
        """
        if (identity := model.identity(setting)) is None:
            return None
        context, split = self.contexts[fold], [ids.tolist() for ids in self.splits[fold]]
        parts = [identity, setting, asdict(context), asdict(self.budget), seed, split]
        return digest([library_digest(), data, *parts])


def make_plan(
    dataset: Data | Iterable[Data],
    splits: Splits | None,
    folds: int,
    task: str | None,
    metric: str | None,
    k: int,
    epochs: int | None,
    batch_size: int | None,
    seed: int,
    device: str,
    score_test: bool,
    optimistic: bool = False,
) -> Plan:
    """`compare` describes the arguments."""
    folds, batch_size = (
        check_integer("folds", folds, 2),
        check_optional_integer("batch_size", batch_size, 2),
    )
    k, seed = check_integer("k", k, 1, MAX_K), check_integer("seed", seed, 0, 2**32 - 1)
    epochs = check_optional_integer("epochs", epochs, 1)
    _check_device(device)
    problem = read_problem(dataset, task, metric)
    if splits is None and isinstance(dataset, LabeledGraphs) and dataset.split is not None:
        parts = [Split(*(np.asarray(dataset.split[part], np.int64) for part in Split._fields))]
    else:
        parts = _splits(problem, splits, folds, seed)
    score_test = score_test and all(len(split.test) for split in parts)
    _check_parts(problem, parts, score_test)
    contexts = [context_of(problem, split, k) for split in parts]
    recipe = recipe_for(contexts[0])
    epochs, batch_size = epochs or recipe.epochs, batch_size or recipe.batch_size
    budget = Budget(epochs, batch_size, str(device), score_test, optimistic)
    return Plan(problem, parts, contexts, budget, seed)


def _check_device(device: str) -> None:
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"Cannot use the device {device!r}: {error}".splitlines()[0]) from error


def _splits(problem: Problem, splits: Splits | None, folds: int, seed: int) -> list[Split]:
    y, strata = problem.targets, None
    if problem.task.kind == "classification":
        strata = y
    elif problem.task.kind == "binary" and y.size(1) == 1:
        strata = y.flatten().nan_to_num(-1).long()
    if splits is None and problem.task.on_nodes:
        splits = splits_from_masks(problem.graphs[0])
    if splits is None:
        return make_splits(y, strata, folds, seed)
    return [with_validation(split, y, strata, seed) for split in read_splits(splits, len(y))]


def _check_parts(problem: Problem, splits: list[Split], score_test: bool) -> None:
    for number, split in enumerate(splits, 1):
        where = f" of split {number}" * (len(splits) > 1)
        for part, ids in zip(
            ("training", "validation", "test")[: 2 + score_test], split, strict=False
        ):
            problem.task.check_part(
                problem.targets[ids], f"The {part} set{where}", ids is split.train
            )


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()


@cache
def library_digest() -> str:
    """Of all code that a score depends on."""
    package = Path(__file__).parents[1]
    sources = (path.relative_to(package) for path in sorted(package.rglob("*.py")))
    texts = [(package / path).read_bytes() for path in sources if path.parts[0] not in _NO_SCORES]
    return digest([versions(), [version(name) for name in _FIELD_PACKAGES], *texts])


def warn_of_own_model(name: str) -> None:
    warnings.warn(
        f"{name} is a model of your own, whose code may change unseen, so its runs are not saved. "
        f"To resume them, pass Candidate(..., version=...), and change the version with the code.",
        stacklevel=3,
    )
