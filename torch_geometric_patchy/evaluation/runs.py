"""Run the jobs of a comparison in parallel, and keep each one that finishes."""

import json
import os
import threading
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from joblib import Parallel, delayed, parallel_config
from tqdm.auto import tqdm

from ..training.context import Context
from ..training.loop import Budget, Scores
from ..training.problem import Problem
from ..training.seeding import seeded
from ..training.splits import Split
from .models import Model
from .results import Run, write_json

_SECONDS_BETWEEN_LOOKS = 0.5


class Job(NamedTuple):
    name: str
    model: Model
    settings: dict[str, Any]
    fold: int
    split: Split
    context: Context
    seed: int


def run_all(
    todo: list[Job],
    files: Sequence[Path | None],
    problem: Problem,
    budget: Budget,
    jobs: int,
    progress: bool,
) -> tuple[list[Run], int]:
    """Return the runs, and how many of them came from `files`."""
    runs = {i: run for i, file in enumerate(files) if file and (run := _read_run(file))}
    reused = len(runs)
    calls = [
        delayed(_run)(i, job, problem, budget, files[i], os.getpid())
        for i, job in enumerate(todo)
        if i not in runs
    ]
    jobs = max(1, min(jobs, len(calls)))
    threads = max(1, torch.get_num_threads() // jobs)
    with (
        tqdm(total=len(todo), initial=reused, unit="run", disable=not progress) as bar,
        parallel_config("loky", inner_max_num_threads=threads, max_nbytes=None),
    ):
        for i, run in Parallel(jobs, return_as="generator_unordered", batch_size=1)(calls):
            runs[i] = run
            bar.set_postfix_str(f"{todo[i].name}, fold {todo[i].fold + 1}", refresh=False)
            bar.update()
    return [runs[i] for i in range(len(todo))], reused


def _read_run(file: Path) -> Run | None:
    """None if the file is missing or was cut."""
    try:
        run = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None
    return run if isinstance(run, dict) and run.keys() > set(Scores._fields) else None


@cache
def _end_with(parent: int) -> None:
    """A parent that is killed cannot tell its workers, which would train on for hours."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run(
    number: int, job: Job, problem: Problem, budget: Budget, file: Path | None, parent: int
) -> tuple[int, Run]:
    if os.getpid() != parent:
        _end_with(parent)
    start, cpu_start = time.perf_counter(), time.process_time()
    try:
        with seeded(job.seed, budget.device):
            scores = job.model.fit(problem, job.split, job.context, job.settings, budget)
    except Exception as error:
        raise RuntimeError(
            f"Model {job.name!r} failed on fold {job.fold + 1}: {type(error).__name__}: {error}"
        ) from error
    run = scores._asdict()
    run.update(seconds=time.perf_counter() - start, cpu_seconds=time.process_time() - cpu_start)
    if file:
        write_json(run, file)
    return number, run
