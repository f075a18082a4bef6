"""Train one layer on a data set, and draw its filters."""

import argparse

from .options import (
    Add,
    add_data,
    add_k,
    add_picture,
    add_seed,
    read_data,
    save_picture,
)


def add_arguments(add: Add) -> None:
    add_data(add, is_optional=True)
    add_k(add)
    add_seed(add)
    add_picture(add)
    add("--filters", type=int, default=4, help="filters to train and show (default: 4)")


def run(args: argparse.Namespace) -> None:
    from ..evaluation.one_layer import train_one_layer
    from ..viz import plot_filters

    conv, graphs, score = train_one_layer(read_data(args), args.filters, args.k, args.seed)
    print(f"Trained one layer with {args.filters} filters; its validation score is {score:.3f}")
    save_picture(plot_filters(conv, graphs, range(args.filters)), args.out)
