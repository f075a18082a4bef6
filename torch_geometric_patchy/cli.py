"""The `patchy` command: arguments and printing. Commands import late, so that help is quick."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .choices import DEFAULT_MODELS, LABELINGS, METRICS, MODELS

_GENERATED_EPOCHS = 25


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        args.run(args)
    except (ValueError, TypeError, OSError, RuntimeError) as error:
        print(f"patchy: error: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("patchy: interrupted", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="patchy", description="PATCHY-SAN for PyTorch Geometric.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: Any, summary: str, reads: str, k: int = 10) -> Any:
        sub = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        sub.set_defaults(run=run)
        add = sub.add_argument
        if reads == "dataset":
            add(
                "name",
                nargs="?",
                metavar="NAME",
                help="a TU data set, Cora, CiteSeer or PubMed (default: generated data, offline)",
            )
            add(
                "--root",
                default="data",
                metavar="DIR",
                help="where PyG finds or downloads it (default: data)",
            )
            add("--continuous", action="store_true", help="also use its continuous attributes")
        else:
            add("graph", metavar="GRAPH", help="a .gml or .graphml file, or an edge list")
            add("--directed", action="store_true", help="an edge list's edges go one way")
            add(
                "--header",
                action=argparse.BooleanOptionalAction,
                help="whether an edge list's first line names the columns",
            )
        add("-k", "--k", type=int, default=k, help=f"nodes in a field (default: {k})")
        if name != "draw":
            add("--seed", type=int, default=0, help="decides all random choices (default: 0)")
        if name in ("draw", "motifs", "filters"):
            add(
                "--out",
                type=_picture_file,
                required=True,
                metavar="FILE",
                help="a .png, .svg or .pdf file",
            )
        if name in ("draw", "labelings"):
            add(
                "--scope",
                choices=["graph", "field"],
                default="graph",
                help="what is labeled (default: graph)",
            )
            add(
                "--direction",
                choices=["in", "out", "both"],
                default="in",
                help="which edges lead to neighbors (default: in)",
            )
        return add

    add = command("compare", _compare, "compare models by cross-validation", "dataset")
    add(
        "--models",
        nargs="+",
        choices=MODELS,
        metavar="MODEL",
        help=f"any of {', '.join(MODELS)} (default: {' '.join(DEFAULT_MODELS)})",
    )
    add("--splits", metavar="FILE", help="JSON with fixed splits (default: stratified folds)")
    add("--folds", type=int, default=10, help="number of folds (default: 10)")
    add(
        "--metric",
        choices=sorted({m for ms in METRICS.values() for m in ms}),
        help="default: accuracy for classes",
    )
    add(
        "--epochs",
        type=int,
        help="epochs per run (default: 25 to 100, by the size of the data)",
    )
    add("--grid", action="store_true", help="choose among four settings per model in each fold")
    add("--repeats", type=int, default=1, help="seeds per fold (default: 1)")
    add(
        "--validation-only",
        action="store_true",
        help="report validation scores, and leave the test sets unseen",
    )
    add(
        "--optimistic",
        action="store_true",
        help="also report the biased score of the epoch that is best on the test folds",
    )
    add("--jobs", type=int, help="runs at once (default: one per core)")
    add("--device", default="cpu", help="where to train (default: cpu)")
    add(
        "--resume",
        metavar="DIR",
        help="keep finished runs here for good (default: in your cache folder until all are done)",
    )
    add("--json", type=_output_file, metavar="FILE", help="write the results here")
    add("--plot", type=_picture_file, metavar="FILE", help="draw each fold's score here")

    add = command(
        "labelings", _labelings, "rank labelings on a data set, without its targets", "dataset"
    )
    add(
        "--labelings",
        nargs="+",
        choices=[*LABELINGS, "random"],
        default=[*LABELINGS, "random"],
        metavar="LABELING",
        help=f"any of {', '.join(LABELINGS)}, random (default: all)",
    )
    add(
        "--pairs",
        type=int,
        default=10_000,
        help="pairs of neighborhoods to sample (default: 10000)",
    )

    add = command("draw", _draw, "draw how one node's field is built", "graph")
    add("--node", required=True, help="the root, by its name in the file")
    add("--labeling", choices=LABELINGS, default="wl", help="how nodes are ranked (default: wl)")

    add = command(
        "motifs", _motifs, "draw the motifs that a Boltzmann machine finds in fields", "graph", k=9
    )
    add("--units", type=int, default=4, help="hidden units to show (default: 4)")

    add = command(
        "filters", _filters, "train one layer on a data set, and draw its filters", "dataset"
    )
    add("--filters", type=int, default=4, help="filters to train and show (default: 4)")
    return parser


def _can_write_in(folder: Path) -> bool:
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    return existing.is_dir() and os.access(existing, os.W_OK)


def _output_file(text: str) -> Path:
    """Refuse now what would otherwise fail after the work is done."""
    path = Path(text).expanduser()
    if path.is_dir() or not _can_write_in(path.absolute().parent):
        raise argparse.ArgumentTypeError(f"cannot write the file {text}")
    return path


def _picture_file(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise argparse.ArgumentTypeError(f"{text} must end in .png, .svg or .pdf")
    return _output_file(text)


def _dataset(args: argparse.Namespace) -> Any:
    from .evaluation.datasets import generated_dataset, load_dataset

    if args.name is not None:
        return load_dataset(args.name, args.root, args.continuous)
    print("The data is generated, not real: small graphs with rings of five nodes or of six.")
    print("For real data, name a TU data set such as MUTAG.", flush=True)
    return generated_dataset(seed=args.seed)


def _graph(args: argparse.Namespace) -> Any:
    from .graph_files import read_graph

    return read_graph(args.graph, args.directed, args.header)


def _save(figure: Any, path: Path) -> None:
    from .viz.canvas import save

    save(figure, path)
    print(f"Wrote {path}")


def _compare(args: argparse.Namespace) -> None:
    from .evaluation import compare, format_table
    from .evaluation.results import write_json

    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / __package__
    results = compare(
        _dataset(args),
        args.models,
        splits=args.splits,
        folds=args.folds,
        metric=args.metric,
        k=args.k,
        epochs=_GENERATED_EPOCHS if args.epochs is None and args.name is None else args.epochs,
        grid=args.grid,
        repeats=args.repeats,
        seed=args.seed,
        score_test=not args.validation_only,
        optimistic=args.optimistic,
        jobs=args.jobs,
        device=args.device,
        resume=args.resume or (cache if _can_write_in(cache) else None),
        keep_runs=args.resume is not None,
    )
    dataset, settings = results["dataset"], results["settings"]
    dataset["name"] = args.name or "generated"
    notes = [
        f"{dataset['graphs']:,} graphs" if settings["level"] == "graph" else "nodes of one graph"
    ]
    notes += [f"{settings['folds']} folds" if settings["folds"] > 1 else "one split"]
    notes += [f"{settings['epochs']} epochs"] + ["degree features"] * dataset["degree_features"]
    if results["reused_runs"]:
        notes.append(f"{results['reused_runs']} finished runs reused")
    print(f"\n{dataset['name']}: {', '.join(notes)}; mean ± sd\n\n{format_table(results)}")
    if args.json:
        write_json(results, args.json)
        print(f"Wrote {args.json}")
    if args.plot:
        from .viz import plot_comparison

        _save(plot_comparison(results), args.plot)


def _labelings(args: argparse.Namespace) -> None:
    from .evaluation.labelings import compare_labelings, format_labelings

    distances = compare_labelings(
        _dataset(args),
        list(dict.fromkeys(args.labelings)),
        args.k,
        num_pairs=args.pairs,
        seed=args.seed,
        scope=args.scope,
        direction=args.direction,
    )
    print(f"Hamming distance between {args.pairs:,} pairs of fields, k={args.k}; lower is better\n")
    print(format_labelings(distances))


def _draw(args: argparse.Namespace) -> None:
    from .transform import PatchySAN
    from .viz import plot_field

    graph = _graph(args)
    transform = PatchySAN(
        args.k, labeling=args.labeling, direction=args.direction, scope=args.scope
    )
    _save(plot_field(graph, args.node, transform), args.out)


def _motifs(args: argparse.Namespace) -> None:
    from .viz import plot_motifs

    _save(plot_motifs(_graph(args), args.k, args.units, args.seed, Path(args.graph).stem), args.out)


def _filters(args: argparse.Namespace) -> None:
    from .evaluation.one_layer import train_one_layer
    from .viz import plot_filters

    conv, graphs, score = train_one_layer(_dataset(args), args.filters, args.k, args.seed)
    print(f"Trained one layer with {args.filters} filters; its validation score is {score:.3f}")
    _save(plot_filters(conv, graphs, range(args.filters)), args.out)
