"""Draw the motifs that a Boltzmann machine finds in fields."""

import argparse
from pathlib import Path

from .options import (
    Add,
    add_graph_file,
    add_k,
    add_picture,
    add_seed,
    read_graph,
    save_picture,
)


def add_arguments(add: Add) -> None:
    add_graph_file(add)
    add_k(add, 9)
    add_seed(add)
    add_picture(add)
    add("--units", type=int, default=4, help="hidden units to show (default: 4)")


def run(args: argparse.Namespace) -> None:
    from ..viz import plot_motifs

    save_picture(
        plot_motifs(read_graph(args), args.k, args.units, args.seed, Path(args.graph).stem),
        args.out,
    )
