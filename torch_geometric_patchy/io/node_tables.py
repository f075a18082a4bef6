"""One graph from a table of its edges and a table of its nodes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from .columns import is_numeric, numbers, read_split, read_targets
from .edge_columns import WEIGHT_TITLES, end_columns, named_ends, simple_edges
from .labeled import LabeledGraphs
from .tables import Table, read_table
from .targets import narrowed

_NAME_TITLES = ("node", "node_id", "id", "name")
_CLASS_TITLES = ("label", "class")
_MAX_CATEGORIES = 64


def read_nodes(
    edges: str | Path,
    nodes: str | Path,
    targets: Sequence[str] | None = None,
    *,
    task: str | None = None,
    directed: bool = False,
) -> LabeledGraphs:
    """Read one graph for a task on its nodes, which are in the order of their table.

    Args:
        edges: A table whose columns "source" and "target", or else whose first two, name nodes. A
            column "weight" becomes `edge_weight`.
        nodes: A table whose column "node", "id" or "name", or else whose first, has those names.
            A column "split" is optional. The other columns are features: numbers, or categories.
        targets: The columns of `nodes` to predict, which are blank where that is unknown. By
            default "label", "class", "target" or "y", or else the only column of text.
        task: By default "classification" for text and for whole numbers in a column "label" or
            "class", "binary" for 0 and 1, and else "regression".
        directed: Whether an edge goes only from its source to its target.
    """
    table = node_table(nodes)
    name = _name_column(table)
    others = [i for i in table.named_columns() if i not in (name, table.find("split"))]
    columns = _target_columns(table, others, targets)
    if task is None and len(columns) == 1 and table.title(columns[0]).casefold() in _CLASS_TITLES:
        is_amount = is_numeric(table, columns[0]) and (numbers(table, columns[0]) % 1 > 0).any()
        task = None if is_amount else "classification"
    found = read_targets(table, columns, task)
    described = {table.title(i): _describe(table, i) for i in others if i not in columns}
    features = {title: feature for title, feature in described.items() if feature is not None}
    schema = found.schema | {"kind": "nodes", "features": features, "directed": directed}
    graph, unread = graph_of(edges, table, schema)
    graph.y, schema["weighted"] = found.y, "edge_weight" in graph
    parts = {
        "targets": found.schema["targets"],
        "features": list(features),
        "not used": [*(title for title in described if title not in features), *unread],
    }
    notes = [f"{key}: {_listed(titles)}" for key, titles in parts.items() if titles]
    split = read_split(table, found.is_labeled())
    return LabeledGraphs([graph], table.name, found.task, found.metric, split, schema, notes)


def node_table(path: str | Path) -> Table:
    return read_table(path, _NAME_TITLES)


def graph_of(edges: str | Path, nodes: Table, schema: dict[str, Any]) -> tuple[Data, list[str]]:
    """The graph with the features that `schema` lists, and the columns of `edges` it lacks."""
    names = nodes.text(name := _name_column(nodes))
    if (is_bad := names.duplicated() | (names == "")).any():
        raise nodes.error(name, is_bad, "is empty, or the name of an earlier node too")
    edge_index, weight, unread = _read_edges(edges, pd.Index(names), nodes.name)
    if schema.get("weighted") and weight is None:
        raise ValueError(f"The model was trained with weights, but {edges} has no column 'weight'")
    edge_index, weight = simple_edges(edge_index, weight, len(names), schema["directed"])
    columns = [
        _encode(nodes, nodes.column(title), how) for title, how in schema["features"].items()
    ]
    x = narrowed(torch.from_numpy(np.concatenate(columns, axis=1))) if columns else None
    return Data(
        x, edge_index, edge_weight=weight, num_nodes=len(names), node_names=names.tolist()
    ), unread


def _name_column(table: Table) -> int:
    return table.find(*_NAME_TITLES) or 0


def _listed(titles: list[str], limit: int = 12) -> str:
    return ", ".join(titles[:limit]) + f" and {len(titles) - limit} more" * (len(titles) > limit)


def _target_columns(table: Table, others: list[int], targets: Sequence[str] | None) -> list[int]:
    if targets:
        return table.columns(targets)
    # A "y" beside an "x" is a coordinate.
    titles = [*_CLASS_TITLES, "target", *["y"] * (table.find("x") is None)]
    if (column := table.find(*titles)) is not None:
        return [column]
    texts = [i for i in others if not is_numeric(table, i) and table.text(i).ne("").any()]
    if len(texts) != 1:
        raise ValueError(
            f"Cannot tell which column of {table.name} to predict, among "
            f"{_listed([table.title(i) for i in others]) or 'none'}. Name it, as with --target."
        )
    return texts


def _describe(table: Table, column: int) -> dict[str, Any] | None:
    """How to encode a feature. Text in which few cells agree names things, and describes none."""
    if is_numeric(table, column):
        values = numbers(table, column)
        return {"fill": float(np.nanmedian(values)), "marks_missing": bool(np.isnan(values).any())}
    categories = sorted(set(table.text(column)) - {""})
    is_category = 0 < len(categories) <= min(_MAX_CATEGORIES, len(table) // 2)
    return {"categories": categories} if is_category else None


def _encode(table: Table, column: int, how: dict[str, Any]) -> Any:
    if "categories" in how:
        return table.text(column).to_numpy(object)[:, None] == np.array(how["categories"], object)
    values = numbers(table, column)
    filled = np.where(np.isnan(values), how["fill"], values)
    return np.stack([filled, np.isnan(values)][: 1 + how["marks_missing"]], axis=1)


def _read_edges(
    path: str | Path, names: pd.Index, nodes_file: str
) -> tuple[Tensor, Tensor | None, list[str]]:
    table = read_table(path, ("source", "src", "from"))
    ends = end_columns(table)
    if named_ends(table.header) == [None, None] and any(table.title(end) in names for end in ends):
        raise ValueError(f"{table.name} has no header. Add the line 'source,target' on top.")
    ids = [names.get_indexer(table.text(end)) for end in ends]
    for end, found in zip(ends, ids, strict=True):
        if (found < 0).any():
            raise table.error(end, found < 0, f"is not a node in {nodes_file}")
    weight, column = None, table.find(*WEIGHT_TITLES)
    if column is not None:
        weight = torch.from_numpy(numbers(table, column).copy()).float()
        if weight.isnan().any():
            raise table.error(column, weight.isnan(), "is not a weight. Each edge needs one.")
    unread = [table.title(i) for i in table.named_columns() if i not in (*ends, column)]
    return torch.from_numpy(np.stack(ids)), weight, unread
