"""A table with a row for each molecule."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .columns import is_numeric, name_rows, read_split, read_targets
from .labeled import LabeledGraphs
from .molecules import featurize, scaffold
from .tables import read_table

SMILES = "smiles"
_HELD_OUT_SHARE = 0.1


def read_molecules(
    path: str | Path, targets: Sequence[str] | None = None, *, task: str | None = None
) -> LabeledGraphs:
    """Read the column "smiles" with RDKit, into graphs with the features of PyG's `from_smiles`.

    A row whose SMILES cannot be parsed is left out with a warning that names its line, and so is a
    row without any target. Each graph has its `line` and its `smiles`. The split is the column
    "split", or else by scaffold.

    Args:
        path: The table. Commas, semicolons or tabs separate its cells, and it may be gzipped.
        targets: The columns to predict. By default all that hold numbers.
        task: By default "binary" for 0 and 1, "classification" for text, and else "regression".
    """
    table = read_table(path, [SMILES])
    if table.find(SMILES) is None and table.find("source") is not None:
        raise ValueError(f"{table.name} looks like a table of edges, which needs a table of nodes")
    smiles = table.text(column := table.column(SMILES))
    if targets:
        columns = table.columns(targets)
    else:
        others = (i for i in table.named_columns() if i not in (column, table.find("split")))
        columns = [i for i in others if is_numeric(table, i)]
    if not columns:
        raise ValueError(
            f"{table.name} has no column of numbers. Name the target, as with --target."
        )
    found, molecules = read_targets(table, columns, task), featurize(smiles.tolist())
    is_used, lines = molecules.is_valid & found.is_labeled(), table.cells.index.to_numpy()
    for is_lost, reason in (
        (~molecules.is_valid, "whose SMILES cannot be parsed"),
        (molecules.is_valid & ~is_used, "without a target"),
    ):
        if lost := lines[is_lost].tolist():
            warnings.warn(f"{table.name}: left out {name_rows(lost, reason)}", stacklevel=2)
    if is_used.sum() < 3:
        raise ValueError(f"{table.name} needs three molecules or more that have a target")

    graphs, texts = [], smiles.tolist()
    for row, graph in zip(np.flatnonzero(molecules.is_valid), molecules.graphs(), strict=True):
        if is_used[row]:
            graph.y, graph.line, graph.smiles = found.y[row : row + 1], int(lines[row]), texts[row]
            graphs.append(graph)
    split, notes = read_split(table, is_used), [f"targets: {', '.join(found.schema['targets'])}"]
    if split is None:
        split = _scaffold_split([graph.smiles for graph in graphs], notes)
    else:
        split = {part: np.cumsum(is_used)[rows] - 1 for part, rows in split.items()}
    schema = found.schema | {"kind": "molecules"}
    return LabeledGraphs(graphs, table.name, found.task, found.metric, split, schema, notes)


def _scaffold_split(smiles: list[str], notes: list[str]) -> dict[str, Any]:
    """Scaffolds are held out whole and in a random order, each where there is room for it.

    Holding out just the rarest would make the scores depend on how the table is sorted.
    """
    groups, room = defaultdict(list), max(1, round(_HELD_OUT_SHARE * len(smiles)))
    for i, text in enumerate(smiles):
        groups[scaffold(text)].append(i)
    split = _deal([groups[key] for key in sorted(groups)], room)
    if min(len(split["validation"]), len(split["test"])) < room / 2:
        notes.append("split at random, since there are too few scaffolds")
        return _deal([[i] for i in range(len(smiles))], room)
    notes.append("split by scaffold")
    return split


def _deal(groups: list[list[int]], room: int) -> dict[str, Any]:
    split: dict[str, list[int]] = {"validation": [], "test": [], "train": []}
    for i in np.random.default_rng(0).permutation(len(groups)):
        fitting = (part for part, ids in split.items() if len(ids) + len(groups[i]) <= room)
        split[next(fitting, "train")] += groups[i]
    return {part: np.sort(np.array(ids, np.int64)) for part, ids in split.items()}
