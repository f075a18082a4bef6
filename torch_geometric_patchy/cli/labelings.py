"""Rank labelings on a data set, without its targets."""

import argparse

from ..choices import LABELINGS
from .options import (
    Add,
    add_data,
    add_k,
    add_neighborhood,
    add_seed,
    read_data,
)


def add_arguments(add: Add) -> None:
    add_data(add, is_optional=True)
    add_k(add)
    add_seed(add)
    add_neighborhood(add)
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


def run(args: argparse.Namespace) -> None:
    from ..evaluation.labelings import compare_labelings, format_labelings

    distances = compare_labelings(
        read_data(args),
        list(dict.fromkeys(args.labelings)),
        args.k,
        num_pairs=args.pairs,
        seed=args.seed,
        scope=args.scope,
        direction=args.direction,
    )
    print(f"Hamming distance between {args.pairs:,} pairs of fields, k={args.k}; lower is better\n")
    print(format_labelings(distances))
