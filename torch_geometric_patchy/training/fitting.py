"""`fit`."""

import atexit
import os
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import distributed
from torch_geometric.data import Data

from ..arguments import check_integer, check_optional_integer
from ..io import read_dataset
from ..io.labeled import LabeledGraphs
from .candidate import Candidate, prepared_graphs
from .loop import ALONE, Share, train
from .networks import Builder, as_candidate
from .plan import make_plan, warn_of_own_model
from .predictor import Predictor
from .seeding import seeded
from .splits import Splits


def fit(
    data: Data | Iterable[Data] | str | Path,
    model: str | Builder | Candidate = "role",
    *,
    splits: Splits | None = None,
    folds: int = 10,
    fold: int = 0,
    task: str | None = None,
    metric: str | None = None,
    k: int = 10,
    parameters: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    score_test: bool = True,
    device: str = "cpu",
    resume: str | Path | None = None,
    progress: bool = True,
) -> Predictor:
    """Train one network on one split, with the trainer of `compare`, and return it.

    With the same arguments, it scores what `compare` reports for that fold. Under `torchrun`, the
    processes share each batch, and all return the same predictor.

    Args:
        data: What `compare` takes, or the path of a table of molecules.
        model: A name from `choices.NETWORKS`, a function `(in_channels, out_channels) -> Module`,
            or a `Candidate`, whose first setting is used.
        fold: Which split to use, where there are several.
        resume: A folder for checkpoints. The same call goes on from the last one. It is used only
            if the data, split, settings, seed and code are the same; see `Candidate.version`.
        progress: Whether to show a progress bar.

    The other arguments are those of `compare`.

    Example:
        >>> from torch_geometric_patchy import fit
        >>> from torch_geometric_patchy.evaluation.datasets import generated_dataset
        >>> predictor = fit(generated_dataset(40), epochs=1, progress=False)
        >>> predictor.predict(generated_dataset(3, seed=1)).shape
        torch.Size([3, 2])
    """
    if isinstance(data, str | Path):
        data = read_dataset(data, task=task)
    parameters = check_optional_integer("parameters", parameters, 1)
    share, device = _join_processes(str(device))
    plan = make_plan(
        data, splits, folds, task, metric, k, epochs, batch_size, seed, device, score_test
    )
    fold = check_integer("fold", fold, 0, len(plan.splits) - 1)
    problem, split, context = plan.problem, plan.splits[fold], plan.contexts[fold]
    with seeded(0):
        recipe = as_candidate(model).settled(plan.contexts[0], parameters)
    setting, seed, checkpoint = dict(recipe.grid[0]), plan.seed_of(fold), None
    if resume is not None:
        key = plan.key(recipe, setting, fold, seed, f"{problem.digest()} {share.size}")
        if key is None:
            warn_of_own_model("This")
        else:
            checkpoint = Path(resume, f"{key}.pt")
    with seeded(seed, device):
        setup = recipe.setup_for(problem, split, context, setting)
        graphs = prepared_graphs(problem, setup)
        scores = train(
            setup, graphs, split, plan.budget, progress=progress, checkpoint=checkpoint, share=share
        )
    summary = {"validation": scores.validation, "test": scores.test, "epoch": scores.epoch}
    predictor = Predictor(setup, summary, data.schema if isinstance(data, LabeledGraphs) else None)
    predictor.checkpoint = checkpoint
    return predictor


def _join_processes(device: str) -> tuple[Share, str]:
    """Join the group that `torchrun` has described, unless the caller has done so."""
    if device == "cuda" and "LOCAL_RANK" in os.environ:
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.startswith("cuda") else "gloo")
        # It stays for later calls, since torchrun's processes cannot reliably meet a second time.
        atexit.register(
            lambda: distributed.is_initialized() and distributed.destroy_process_group()
        )
    if not (distributed.is_available() and distributed.is_initialized()):
        return ALONE, device
    return Share(distributed.get_rank(), distributed.get_world_size()), device
