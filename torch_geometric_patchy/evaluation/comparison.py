"""`compare`: score every model on every split."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Data

from ..arguments import check_integer, check_optional_integer
from ..io import read_dataset
from ..training.networks import Builder
from ..training.plan import digest, library_digest, make_plan, versions, warn_of_own_model
from ..training.seeding import seeded
from ..training.splits import Splits
from .models import Model, resolve_models
from .results import FORMAT_VERSION, Results, paired_difference, summarize
from .runs import Job, run_all


def compare(
    dataset: Data | Iterable[Data] | str | Path,
    models: Sequence[str] | Mapping[str, str | Builder | Model] | None = None,
    *,
    splits: Splits | None = None,
    folds: int = 10,
    task: str | None = None,
    metric: str | None = None,
    k: int = 10,
    parameters: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    grid: bool = False,
    repeats: int = 1,
    seed: int = 0,
    score_test: bool = True,
    optimistic: bool = False,
    jobs: int | None = None,
    device: str = "cpu",
    resume: str | Path | None = None,
    keep_runs: bool = True,
    report: Callable[[Results], object] | None = None,
    progress: bool = True,
) -> Results:
    """Train models on the same splits, choose on validation data, and score on test data.

    Args:
        dataset: A PyG dataset or a list of graphs, a single graph for a task on its nodes, what
            `io.read_dataset` returns, or the path of a table of molecules.
        models: Names from `choices.MODELS`, or a dict from your names to such a name, a function
            `(in_channels, out_channels) -> Module`, or a `Candidate`. By default, the networks.
        splits: A dict with the indices "train", "validation" and "test", a list of such dicts, or
            the path of a JSON file with either. By default the data set's own split, a single
            graph's masks, or `folds`.
        folds: The number of cross-validation folds, stratified where there are classes.
        task: "classification", "binary" or "regression". By default it is read from `y`.
        metric: "accuracy", "roc_auc", "average_precision", "macro_f1", "mae" or "rmse".
        k: The field size of the models with slots.
        parameters: Make each network as wide as this many parameters allow.
        epochs: Epochs per run. By default those of the recipe for this data, from 30 to 200.
        batch_size: The largest number of graphs in a batch. By default 64 or 128, by the recipe.
        grid: Whether each fold chooses among a model's four settings, or takes the first.
        repeats: How many seeds to average for each fold and setting.
        seed: Decides the folds and the training.
        score_test: If False, report validation scores and never evaluate a test set.
        optimistic: Also report the epoch that is best on the test folds' mean. That figure is
            biased, and serves only for comparison with papers that had no validation set.
        jobs: How many runs go on at once. By default `torch.get_num_threads()` on the CPU.
        device: Where to train.
        resume: A folder for finished runs. A run is reused only if its data, split, settings, seed
            and code are the same. A model of your own needs a `Candidate.version` for that.
        keep_runs: If False, remove this comparison's runs from `resume` once all have finished.
        report: Called with the results before any run is removed, so that it can write them.
        progress: Whether to show a progress bar.

    Returns:
        A dict that can be saved as JSON. `result["results"][name]` has "mean", "std" and "folds";
        docs/formats.md lists the rest, and `format_table` prints it.
    """
    start = time.perf_counter()
    repeats, jobs = check_integer("repeats", repeats, 1), check_optional_integer("jobs", jobs, 1)
    parameters = check_optional_integer("parameters", parameters, 1)
    if isinstance(dataset, str | Path):
        dataset = read_dataset(dataset, task=task)
    plan = make_plan(
        dataset,
        splits,
        folds,
        task,
        metric,
        k,
        epochs,
        batch_size,
        seed,
        device,
        score_test,
        optimistic,
    )
    problem, parts, contexts, budget, seed = plan
    if optimistic and not budget.score_test:
        raise ValueError("The optimistic figure needs test scores, which are switched off")
    with seeded(0):
        chosen = resolve_models(models, contexts[0], grid, parameters)
    grids = {
        name: [dict(s) for s in model.grid[: None if grid else 1]] for name, model in chosen.items()
    }
    todo = [
        Job(name, model, settings, fold, parts[fold], contexts[fold], plan.seed_of(fold, repeat))
        for name, model in chosen.items()
        for fold, settings, repeat in product(range(len(parts)), grids[name], range(repeats))
    ]
    data_digest = problem.digest()
    files: list[Path | None] = [None] * len(todo)
    if resume:
        keys = [plan.key(job.model, job.settings, job.fold, job.seed, data_digest) for job in todo]
        files = [None if key is None else Path(resume, f"{key}.json") for key in keys]
        for name in dict.fromkeys(job.name for job, key in zip(todo, keys, strict=True) if not key):
            warn_of_own_model(repr(name))
    jobs = jobs or (torch.get_num_threads() if torch.device(device).type == "cpu" else 1)
    runs, reused = run_all(todo, files, problem, budget, jobs, progress)

    by_model = defaultdict(list)
    for job, run in zip(todo, runs, strict=True):
        by_model[job.name].append(run)
    summaries = {
        name: summarize(
            _groups(_groups(by_model[name], repeats), len(grid)), grid, problem.task.sign
        )
        for name, grid in grids.items()
    }
    for name, summary in summaries.items():
        summary["differences"] = {
            other: paired_difference(summary, summaries[other])
            for other in summaries
            if other != name
        }
    results = {
        "format": FORMAT_VERSION,
        "dataset": {
            "name": str(getattr(dataset, "name", type(dataset).__name__)),
            "graphs": len(problem.graphs),
            "degree_features": problem.has_degree_features,
            "sha256": data_digest,
        },
        "settings": {
            "task": problem.task.kind,
            "level": "node" if problem.task.on_nodes else "graph",
            "metric": problem.task.metric,
            "scored_on": "test" if budget.score_test else "validation",
            "splits": str(splits) if isinstance(splits, str | Path) else None,
            "splits_sha256": digest([[ids.tolist() for ids in split] for split in parts]),
            "folds": len(parts),
            "k": contexts[0].k,
            "parameters": parameters,
            "epochs": budget.epochs,
            "batch_size": budget.batch_size,
            "grid": grid,
            "repeats": repeats,
            "seed": seed,
            "device": str(device),
        },
        "versions": versions(),
        "code_sha256": library_digest(),
        "seconds": time.perf_counter() - start,
        "reused_runs": reused,
        "results": summaries,
    }
    if report is not None:
        report(results)
    if not keep_runs:
        for file in filter(None, files):
            file.unlink(missing_ok=True)
    return results


def _groups(items: list[Any], size: int) -> list[list[Any]]:
    return [items[i : i + size] for i in range(0, len(items), size)]
