"""The arguments that several commands have, and reading what they name."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..choices import METRICS

Add = Callable[..., object]
_DATA = (
    "a table of molecules, a table of edges, or a name: a TU data set, Cora, CiteSeer, PubMed, "
    "ZINC, or a heterophilous set such as Minesweeper"
)


def add_data(add: Add, is_optional: bool = False, has_targets: bool = True) -> None:
    if is_optional:
        add("data", nargs="?", metavar="DATA", help=f"{_DATA} (default: generated data, offline)")
    else:
        add("data", metavar="DATA", help=_DATA)
    add("--nodes", metavar="TABLE", help="the table of nodes that goes with a table of edges")
    add(
        "--root",
        default="data",
        metavar="DIR",
        help="where PyG finds or downloads a named data set (default: data)",
    )
    add("--continuous", action="store_true", help="also use a TU data set's continuous attributes")
    if has_targets:
        add(
            "--target",
            nargs="+",
            action="extend",
            metavar="COLUMN",
            help="the table's columns to predict",
        )
        add("--task", choices=METRICS, help="default: read from the targets")
        add("--directed", action="store_true", help="a table's edges go one way")


def add_graph_file(add: Add) -> None:
    add(
        "graph",
        metavar="GRAPH",
        help="a GML, GraphML, GEXF, Pajek or Matrix Market file, or an edge list",
    )
    add("--source", metavar="COLUMN", help="the edge list's column where edges start")
    add("--target", metavar="COLUMN", help="the edge list's column where edges end")
    add("--directed", action="store_true", help="an edge list's edges go one way")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether an edge list's first line names the columns",
    )


def add_k(add: Add, k: int = 10) -> None:
    add("-k", "--k", type=int, default=k, help=f"slots in a field (default: {k})")


def add_seed(add: Add) -> None:
    add("--seed", type=int, default=0, help="decides all random choices (default: 0)")


def add_picture(add: Add) -> None:
    add("--out", type=picture_file, required=True, metavar="FILE", help="a .png, .svg or .pdf file")


def add_neighborhood(add: Add) -> None:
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


def add_training(add: Add) -> None:
    add_k(add)
    add_seed(add)
    add(
        "--splits",
        metavar="FILE",
        help="JSON with fixed splits (default: the data's, or stratified folds)",
    )
    add("--folds", type=int, default=10, help="number of folds (default: 10)")
    add(
        "--metric",
        choices=sorted({metric for metrics in METRICS.values() for metric in metrics}),
        help="default: accuracy for classes, roc_auc for 0 and 1, rmse for a table's amounts",
    )
    add("--epochs", type=int, help="epochs per run (default: 30 to 200, by the data)")
    add("--batch-size", type=int, metavar="N", help="graphs in a batch (default: 64 or 128)")
    add(
        "--parameters",
        type=int,
        metavar="N",
        help="make each network as wide as N parameters allow",
    )
    add(
        "--validation-only",
        action="store_true",
        help="report validation scores, and leave the test sets unseen",
    )
    add("--device", default="cpu", help="where to train (default: cpu)")
    add(
        "--resume",
        metavar="DIR",
        help="keep the work here for good (default: in your cache folder until it is done)",
    )


def training_options(args: argparse.Namespace) -> dict[str, Any]:
    """What `add_training` added, as `fit` and `compare` take it."""
    cache = (
        Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "torch_geometric_patchy"
    )
    names = [
        "splits",
        "folds",
        "task",
        "metric",
        "k",
        "parameters",
        "epochs",
        "batch_size",
        "seed",
        "device",
    ]
    return {
        **{name: getattr(args, name) for name in names},
        "score_test": not args.validation_only,
        "resume": args.resume or (cache if can_write_in(cache) else None),
    }


def read_data(args: argparse.Namespace) -> Any:
    from ..evaluation.datasets import generated_dataset
    from ..io import read_dataset

    if args.data is None:
        print("The data is generated, not real: small graphs with rings of five nodes or of six.")
        print("For real data, name a table of yours, or a TU data set such as MUTAG.", flush=True)
        return generated_dataset(seed=args.seed)
    given = vars(args)
    dataset = read_dataset(
        args.data,
        args.root,
        nodes=args.nodes,
        targets=given.get("target"),
        task=given.get("task"),
        directed=given.get("directed", False),
        continuous=args.continuous,
    )
    if is_first_process() and (notes := getattr(dataset, "notes", None)):
        print(f"{dataset.name}: {'; '.join(notes)}", flush=True)
    return dataset


def is_first_process() -> bool:
    """Under torchrun, the others stay quiet."""
    return os.environ.get("RANK", "0") == "0"


def read_graph(args: argparse.Namespace) -> Any:
    from .. import graph_files

    return graph_files.read_graph(
        args.graph, args.directed, args.header, source=args.source, target=args.target
    )


def refuse_to_overwrite(out: Path, *inputs: str | None) -> None:
    if out.exists() and any(path and Path(path).exists() and out.samefile(path) for path in inputs):
        raise ValueError(f"{out} is also an input. Choose another --out.")


def save_picture(figure: Any, path: Path) -> None:
    from ..viz.canvas import save

    save(figure, path)
    print(f"Wrote {path}")


def can_write_in(folder: Path) -> bool:
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    return existing.is_dir() and os.access(existing, os.W_OK)


def output_file(text: str) -> Path:
    """Refuse now what would otherwise fail after the work is done."""
    path = Path(text).expanduser()
    if path.is_dir() or not can_write_in(path.absolute().parent):
        raise argparse.ArgumentTypeError(f"cannot write the file {text}")
    return path


def picture_file(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise argparse.ArgumentTypeError(f"{text} must end in .png, .svg or .pdf")
    return output_file(text)
