"""Write a table again, with a saved model's predictions."""

import argparse

from .options import (
    Add,
    add_data,
    output_file,
    read_data,
    refuse_to_overwrite,
)


def add_arguments(add: Add) -> None:
    add("model", metavar="MODEL", help="a file that 'patchy fit' wrote")
    add_data(add, has_targets=False)
    add(
        "--out",
        type=output_file,
        required=True,
        metavar="TABLE",
        help="a .csv or .tsv file, also .gz",
    )
    add("--device", default="cpu", help="where to run (default: cpu)")


def run(args: argparse.Namespace) -> None:
    from ..io.datasets import is_table
    from ..training import load
    from ..training.prediction_tables import predict_graphs, predict_molecules, predict_nodes

    refuse_to_overwrite(args.out, args.model, args.data, args.nodes)
    predictor = load(args.model).to(args.device)
    if args.nodes is not None:
        count = predict_nodes(predictor, args.data, args.nodes, args.out)
    elif is_table(args.data):
        count = predict_molecules(predictor, args.data, args.out)
    else:
        count = predict_graphs(predictor, read_data(args), args.out)
    print(f"Wrote {count:,} row{'s' * (count != 1)} to {args.out}")
