"""Draw which nodes one prediction rests on."""

import argparse
import os
from typing import Any

from .options import (
    Add,
    add_picture,
    read_data,
    save_picture,
)


def add_arguments(add: Add) -> None:
    add("model", metavar="MODEL", help="a file that 'patchy fit' wrote")
    add("data", metavar="DATA", help="a SMILES, or what 'patchy predict' takes")
    add_picture(add)
    add("--row", type=int, default=0, help="which molecule or graph, from 0 (default: 0)")
    add("--nodes", metavar="TABLE", help="the table of nodes that goes with a table of edges")
    add("--node", help="in a task on nodes: whose prediction to explain")
    add("--target", help="which target or class (default: the first, or the likeliest class)")
    add("--root", default="data", metavar="DIR", help="where a named data set is (default: data)")
    add("--continuous", action="store_true", help="also use a TU data set's continuous attributes")


def run(args: argparse.Namespace) -> None:
    from ..training import load
    from ..viz import plot_explanation

    predictor = load(args.model)
    graph, node = _chosen_graph(args, predictor), None
    if predictor.task.on_nodes:
        names = graph.node_names if "node_names" in graph else [*map(str, range(graph.num_nodes))]
        if args.node not in names:
            raise ValueError(f"Name one of the graph's nodes with --node, such as {names[0]!r}")
        node = names.index(args.node)
    predicted = predictor.predict(graph)[node or 0]
    outputs = [*map(str, predictor.classes)] or predictor.targets
    target = int(predicted.argmax()) if predictor.classes else 0
    if args.target is not None:
        if args.target not in outputs:
            raise ValueError(f"--target must be one of {', '.join(map(repr, outputs))}")
        target = outputs.index(args.target)
    scores = predictor.explain(graph, target, node)
    what = outputs[target] if predictor.task.kind == "regression" else f"P({outputs[target]})"
    save_picture(
        plot_explanation(graph, scores, node, f"{what} = {predicted[target]:.3g}"), args.out
    )


def _chosen_graph(args: argparse.Namespace, predictor: Any) -> Any:
    from ..arguments import check_integer
    from ..io.molecule_tables import SMILES
    from ..io.molecules import parse
    from ..io.tables import read_table
    from ..training.prediction_tables import read_graph_for

    if args.nodes is not None:
        return read_graph_for(predictor, args.data, args.nodes)[0]
    if os.path.isfile(args.data):
        table = read_table(args.data, [SMILES])
        graphs = table.text(table.column(SMILES)).tolist()
    else:
        graphs = [args.data] if predictor.schema.get("kind") == "molecules" else read_data(args)
    graph = graphs[check_integer("--row", args.row, 0, len(graphs) - 1)]
    if isinstance(graph, str) and parse(graph) is None:
        raise ValueError(f"{graph!r} is neither a file nor a SMILES that can be parsed")
    return graph
