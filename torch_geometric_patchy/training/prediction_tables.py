"""A user's table again, with a predictor's columns added."""

import math
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch
from torch import Tensor
from torch_geometric.data import Data
from tqdm.auto import tqdm

from ..io.columns import name_rows
from ..io.molecule_tables import SMILES
from ..io.node_tables import graph_of, node_table
from ..io.tables import Table, table_parts, writing_table
from .predictor import Predictor

_ROWS_AT_ONCE = 4096
_Part = tuple[list[str], list[list[str]], Tensor]


def predict_molecules(predictor: Predictor, path: str | Path, out: str | Path) -> int:
    """Return the number of rows. Memory does not grow with it."""
    if predictor.task.on_nodes:
        raise ValueError("This model predicts nodes, so it needs a table of them, as with --nodes")
    unparsed: list[int] = []

    def parts() -> Iterator[_Part]:
        with tqdm(unit="row", delay=2) as bar:
            for table in table_parts(path, [SMILES], _ROWS_AT_ONCE):
                predicted = predictor.predict(table.text(table.column(SMILES)).tolist())
                unparsed.extend(table.cells.index[predicted.isnan().any(1).numpy()])
                yield _part(table, predicted)
                bar.update(len(table))

    count = _write(predictor, parts(), out)
    if unparsed:
        rows = name_rows(unparsed, "whose SMILES cannot be parsed")
        warnings.warn(f"No prediction for {rows}", stacklevel=2)
    return count


def read_graph_for(
    predictor: Predictor, edges: str | Path, nodes: str | Path
) -> tuple[Data, Table]:
    if predictor.schema.get("kind") != "nodes":
        raise ValueError("This model was not trained on a table of nodes")
    table = node_table(nodes)
    return graph_of(edges, table, predictor.schema)[0], table


def predict_nodes(
    predictor: Predictor, edges: str | Path, nodes: str | Path, out: str | Path
) -> int:
    graph, table = read_graph_for(predictor, edges, nodes)
    return _write(predictor, [_part(table, predictor.predict(graph))], out)


def predict_graphs(predictor: Predictor, graphs: Iterable[Data], out: str | Path) -> int:
    predicted = predictor.predict(graphs)
    numbers = [[str(i)] for i in range(len(predicted))]
    return _write(
        predictor, [(["node" if predictor.task.on_nodes else "graph"], numbers, predicted)], out
    )


def _part(table: Table, predicted: Tensor) -> _Part:
    return table.header, table.cells.to_numpy().tolist(), predicted


def _write(predictor: Predictor, parts: Iterable[_Part], out: str | Path) -> int:
    titles, classes = [f"predicted_{name}" for name in predictor.targets], predictor.classes
    titles += [f"probability_{name}" for name in classes]
    count = 0
    with writing_table(out) as add_rows:
        for number, (header, rows, predicted) in enumerate(parts):
            if taken := set(titles).intersection(header):
                raise ValueError(f"The table has a column {min(taken)!r} already. Rename it.")
            if number == 0:
                add_rows([header + titles])
            digits = 15 if predicted.dtype == torch.float64 else 7
            for row, values in zip(rows, predicted.tolist(), strict=True):
                if math.isnan(values[0]):
                    row += [""] * len(titles)
                    continue
                if classes:
                    row.append(str(classes[values.index(max(values))]))
                row += [f"{value:.{digits}g}" for value in values]
            add_rows(rows)
            count += len(rows)
    return count
