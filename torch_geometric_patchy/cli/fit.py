"""Train one model, and save it."""

import argparse

from ..choices import NETWORKS, metric_label
from .options import (
    Add,
    add_data,
    add_training,
    is_first_process,
    output_file,
    read_data,
    refuse_to_overwrite,
    training_options,
)


def add_arguments(add: Add) -> None:
    add_data(add)
    add("--out", type=output_file, required=True, metavar="MODEL", help="the file to write")
    add("--model", choices=NETWORKS, default="role", help="the network (default: role)")
    add("--fold", type=int, default=0, help="which split to use, from 0 (default: 0)")
    add_training(add)


def run(args: argparse.Namespace) -> None:
    from ..training import fit

    refuse_to_overwrite(args.out, args.data, args.nodes, args.splits)
    predictor = fit(read_data(args), args.model, fold=args.fold, **training_options(args))
    if not is_first_process():
        return
    predictor.save(args.out)
    if predictor.checkpoint and args.resume is None:
        predictor.checkpoint.unlink(missing_ok=True)
    scores = [f"{predictor.task.kind}, best at epoch {predictor.scores['epoch']}"]
    for part in ("validation", "test"):
        label, scale, digits = metric_label({"scored_on": part, "metric": predictor.task.metric})
        if predictor.scores[part] is not None:
            scores.append(f"{label} {scale * predictor.scores[part]:.{digits}f}")
    print(f"{args.model}: {'; '.join(scores)}\nWrote {args.out}")
