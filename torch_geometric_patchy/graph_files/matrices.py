"""Adjacency matrices that were saved as tables, and must not pass for lists of edges."""

import numpy as np
import pandas as pd

from ..io.columns import numbers
from ..io.tables import Table
from .graph import Graph
from .records import Records, is_number

_MOST_EDGE_COLUMNS = 4
ADVICE = (
    "If it is a matrix, give its rows and columns the same names, or save it as Matrix Market "
    "(.mtx). If it lists edges, title their two columns 'source' and 'target'."
)


def read_matrix(name: str, records: Records, directed: bool) -> Graph | None:
    """The graph of a matrix whose rows and columns have the same names. None for any other file."""
    (_, titles), *rows = records.rows
    size = len(rows)
    names, row_names = titles[-size:], [row.cells[0] for row in rows]
    is_square = size >= 2 and len(titles) - size in (0, 1) and len(set(names)) == size
    if not is_square or set(names) != set(row_names) or {len(r.cells) for r in rows} != {size + 1}:
        return None
    if not all(is_number(cell) for row in rows for cell in row.cells[1:] if cell):
        return None
    # A data frame of a few edges has row and column numbers too.
    if size < _MOST_EDGE_COLUMNS and all(map(is_number, names)):
        raise ValueError(f"it could be a matrix or a list of edges. {ADVICE}")
    cells = pd.DataFrame([row.cells[1:] for row in rows], [row.line for row in rows])
    table = Table(name, names, cells, records.separator)
    matrix = np.nan_to_num(np.stack([numbers(table, i) for i in range(size)], axis=1))
    matrix = matrix[pd.Index(row_names).get_indexer(names)]
    weights = None if np.isin(matrix, (0, 1)).all() else matrix[matrix != 0]
    return Graph(names, np.argwhere(matrix), weights, directed)


def refuse_other_matrices(rows: list[list[str]], titles: list[str] | None) -> None:
    """Nothing has said which columns are the edges' ends, and the first two may not be."""
    if titles and all(map(is_number, titles)):
        rows, titles = [titles, *rows], None
    width = len(rows[0]) if rows else 0
    if width < 3 or any(len(row) != width for row in rows):
        return
    if not all(is_number(cell) for row in rows for cell in row[1:] if cell):
        return
    has_names = not any(is_number(row[0]) for row in rows)
    is_indexed = has_names or (titles is not None and titles[0] == "")
    values = np.array([row[is_indexed:] for row in rows])
    is_square = len(rows) == values.shape[1]
    # Where the first column has names, the second would name the other ends by numbers.
    if (
        (has_names and (titles is not None or len({row[0] for row in rows}) == len(rows)))
        or (len(rows) > 2 and np.isin(values, ("0", "1", "")).all())
        or (is_square and (width > _MOST_EDGE_COLUMNS or (values == values.T).all()))
        or (is_square and np.isin(values.diagonal(), ("0", "")).all())
    ):
        raise ValueError(f"it could be a matrix or a list of edges. {ADVICE}")
