"""Draw how one node's field is built."""

import argparse

from ..choices import LABELINGS
from .options import (
    Add,
    add_graph_file,
    add_k,
    add_neighborhood,
    add_picture,
    read_graph,
    save_picture,
)


def add_arguments(add: Add) -> None:
    add_graph_file(add)
    add_k(add)
    add_picture(add)
    add_neighborhood(add)
    add("--node", required=True, help="the root, by its name in the file")
    add("--labeling", choices=LABELINGS, default="wl", help="how nodes are ranked (default: wl)")


def run(args: argparse.Namespace) -> None:
    from ..transform import PatchySAN
    from ..viz import plot_field

    graph = read_graph(args)
    transform = PatchySAN(
        args.k, labeling=args.labeling, direction=args.direction, scope=args.scope
    )
    save_picture(plot_field(graph, args.node, transform), args.out)
