"""Compare models on the same splits."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from ..choices import DEFAULT_MODELS, MODELS
from .options import (
    Add,
    add_data,
    add_training,
    output_file,
    picture_file,
    read_data,
    save_picture,
    training_options,
)

_GENERATED_EPOCHS = 25


def add_arguments(add: Add) -> None:
    add_data(add, is_optional=True)
    add(
        "--models",
        nargs="+",
        choices=MODELS,
        metavar="MODEL",
        help=f"any of {', '.join(MODELS)} (default: {' '.join(DEFAULT_MODELS)})",
    )
    add_training(add)
    add("--grid", action="store_true", help="choose among four settings per model in each fold")
    add("--repeats", type=int, default=1, help="seeds per fold (default: 1)")
    add(
        "--optimistic",
        action="store_true",
        help="also report the biased score of the epoch that is best on the test folds",
    )
    add("--jobs", type=int, help="runs at once (default: one per core)")
    add("--json", type=output_file, metavar="FILE", help="write the results here")
    add("--plot", type=picture_file, metavar="FILE", help="draw each fold's score here")


def run(args: argparse.Namespace) -> None:
    from ..evaluation import compare

    options = training_options(args)
    if args.epochs is None and args.data is None:
        options["epochs"] = _GENERATED_EPOCHS
    compare(
        read_data(args),
        args.models,
        grid=args.grid,
        repeats=args.repeats,
        optimistic=args.optimistic,
        jobs=args.jobs,
        keep_runs=args.resume is not None,
        report=partial(_report, args),
        **options,
    )


def _report(args: argparse.Namespace, results: dict[str, Any]) -> None:
    from ..evaluation.results import format_table, write_json

    dataset, settings = results["dataset"], results["settings"]
    dataset["name"] = Path(args.data or "generated").name
    notes = [
        f"{dataset['graphs']:,} graphs" if settings["level"] == "graph" else "nodes of one graph"
    ]
    notes += [f"{settings['folds']} folds" if settings["folds"] > 1 else "one split"]
    notes += [f"{settings['epochs']} epochs"] + ["degree features"] * dataset["degree_features"]
    if results["reused_runs"]:
        notes.append(f"{results['reused_runs']} finished runs reused")
    spread = "; mean ± sd" * (settings["folds"] * settings["repeats"] > 1)
    print(f"\n{dataset['name']}: {', '.join(notes)}{spread}\n\n{format_table(results)}")
    if args.json:
        write_json(results, args.json)
        print(f"Wrote {args.json}")
    if args.plot:
        from ..viz import plot_comparison

        save_picture(plot_comparison(results), args.plot)
