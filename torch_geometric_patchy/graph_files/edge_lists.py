"""A table or a plain list of edges. Where it could mean two graphs, it is refused."""

import re

import numpy as np
import pandas as pd

from ..io.columns import numbers
from ..io.edge_columns import WEIGHT_TITLES, end_columns, named_ends
from ..io.tables import Table
from .graph import Graph, two_sided
from .matrices import read_matrix, refuse_other_matrices
from .records import Record, Records, is_number, read_records, split

_LINES_ABOVE_HEADER = 20
_TWO_SIDES = re.compile(r"\s*bip\b")  # KONECT's mark. Each side counts its own nodes from 1.


def read_edge_list(
    name: str,
    text: str,
    directed: bool,
    header: bool | None,
    source: str | None,
    target: str | None,
) -> Graph:
    records = read_records(text)
    if not records.rows:
        return Graph([], [], None, directed)
    if not (source or target) and (matrix := read_matrix(name, records, directed)):
        return matrix
    wanted = {title.casefold() for title in (source, target) if title}
    if wanted and header is False:
        raise ValueError("'source' and 'target' are titles of columns, so they need a header")
    titles, rows = _titles_and_rows(records, True if wanted else header, wanted)
    if not wanted and (titles is None or None in named_ends(titles)):
        refuse_other_matrices([row.cells for row in rows], titles)
    table = _as_table(name, titles, rows, records.separator)
    ends = []
    for column in end_columns(table, source, target):
        ends.append(cells := table.cells[column])
        for is_bad, problem in (
            (cells == "", "does not have two nodes"),
            (cells.str.startswith(("#", "%")), "has a node that starts like a comment"),
        ):
            if is_bad.any():
                raise _error(rows[int(is_bad.argmax())], problem)
    weight = table.find(*WEIGHT_TITLES)
    weights = None if weight is None else numbers(table, weight)
    if any(map(_TWO_SIDES.match, records.comments)):
        (left, left_names), (right, right_names) = map(pd.factorize, ends)
        pairs = np.stack([left, right + len(left_names)], axis=1)
        return Graph(two_sided(left_names, right_names), pairs, weights, directed)
    pairs, names = pd.factorize(np.stack(ends, axis=1).ravel())
    return Graph(names.tolist(), pairs, weights, directed)


def _titles_and_rows(
    records: Records, header: bool | None, wanted: set[str]
) -> tuple[list[str] | None, list[Record]]:
    rows = records.rows
    if header is False:
        return None, rows

    def names_ends(cells: list[str]) -> bool:
        if wanted:
            return wanted <= {cell.casefold() for cell in cells}
        return None not in named_ends(cells)

    # Only what cannot be an edge may stand above the header, such as a title.
    for above, row in enumerate(rows[:_LINES_ABOVE_HEADER]):
        if names_ends(row.cells):
            if (
                above
                and len(rows[above - 1].cells) == len(row.cells)
                and all(rows[above - 1].cells)
            ):
                raise _error(row, "looks like a header. Start the lines above it with '#'")
            return row.cells, rows[above + 1 :]
    first, is_header = rows[0], _is_header(rows)
    if is_header:
        return first.cells, rows[1:]
    comment = records.comments[-1] if records.comments else ""
    titles = split(comment.replace('"', ""), records.separator) if comment.strip() else []
    if len(titles) == len(first.cells) and not _TWO_SIDES.match(comment):
        if names_ends(titles) or not comment[0].isspace() or records.separator == "\t":
            return titles, rows
        if header:
            raise _error(
                first, "could be the header, and so could the comment above it. Remove one"
            )
    if header is None and is_header is None:
        raise _error(
            first,
            "could be a header or an edge. Say which with --header or --no-header "
            "(in Python, 'header')",
        )
    return (first.cells, rows[1:]) if header else (None, rows)


def _is_header(rows: list[Record]) -> bool | None:
    """None if the first row could be a header or an edge."""
    first, rest = rows[0].cells, [row.cells for row in rows[1:]]
    if len(first) > 2 and not first[0]:
        return True  # A data frame's index has no title.
    if len(first) < 2 or any(map(is_number, first)):
        return False
    if any(cell.casefold() in WEIGHT_TITLES for cell in first):
        return True
    if len(first) == 2 and any(cell in first for cells in rest for cell in cells[:2]):
        return False
    for column in range(len(first)):
        below = [cells[column] for cells in rest if column < len(cells)]
        if below and all(map(is_number, below)):
            return True
    return False if len(first) > 2 else None


def _as_table(name: str, titles: list[str] | None, rows: list[Record], separator: str) -> Table:
    if titles is None:
        for row in rows:
            if not all(is_number(cell) for cell in row.cells[2:] if cell):
                raise _error(
                    row,
                    "has more than two nodes and numbers. Quote names that hold the separator, or "
                    "add a header with the titles 'source' and 'target'",
                )
        titles = ["source", "target", "weight"]
    else:
        for row in rows:
            if row.cells == titles or any(row.cells[len(titles) :]):
                raise _error(row, "does not fit under the header")
    blank = [""] * len(titles)
    cells = [(row.cells + blank)[: len(titles)] for row in rows]
    frame = pd.DataFrame(cells, [row.line for row in rows], range(len(titles)), dtype=str)
    return Table(name, titles, frame, separator)


def _error(row: Record, problem: str) -> ValueError:
    return ValueError(f"line {row.line} {problem}: {repr(row.cells)[:100]}")
