"""Read a graph from GML, GraphML or an edge list, and keep the names of its nodes."""

import csv
import re
import unicodedata
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import ParseError

import networkx as nx
import torch
from torch_geometric.data import Data

Row = tuple[int, list[str]]

_SOURCE = re.compile(r"(source|src|from|start|origin)[\W_]*(node)?[\W_]*(id|name)?", re.I)
_TARGET = re.compile(r"(target|tgt|dst|dest|destination|to|end)[\W_]*(node)?[\W_]*(id|name)?", re.I)
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf", re.I)
# A spreadsheet's error cell starts like a comment, but its line must not vanish.
_COMMENT = re.compile(r"\s*(%|//|#(?!N/A|[A-Z/0]+[!?]))")
# A comment after an edge, or the attributes that networkx writes there.
_TRAILER = re.compile(r"\s+(#\s.*|\{.*\})$")


def read_graph(path: str | Path, directed: bool = False, header: bool | None = None) -> Data:
    """Read a UTF-8 file into a `Data` that has `edge_index` and the list `node_names`.

    Args:
        path: A `.gml` or `.graphml` file. Any other is an edge list: two nodes a line, parted by
            tabs, semicolons, commas or spaces. Further columns, such as weights, are ignored.
        directed: Whether an edge list's edges go one way. The other formats say so themselves.
        header: Whether an edge list's first line names the columns. By default this is read from
            the file, and a doubtful case is an error.
    """
    path = Path(path)
    try:
        if path.suffix.lower() in (".graphml", ".xml"):
            graph = nx.read_graphml(path)
        elif path.suffix.lower() == ".gml":
            graph = nx.parse_gml(path.read_text(encoding="utf-8-sig"), label="id")
        else:
            edges = _read_edges(path.read_text(encoding="utf-8-sig"), header)
            graph = nx.DiGraph(edges) if directed else nx.Graph(edges)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it with that encoding.") from None
    except (nx.NetworkXError, ParseError, csv.Error, ValueError, KeyError) as error:
        raise ValueError(f"Cannot read {path}: {error}".splitlines()[0]) from None
    if len(graph) == 0:
        raise ValueError(f"{path} holds no nodes")

    names = [str(a.get("label", a.get("name", node))) for node, a in graph.nodes(data=True)]
    counts = Counter(names)
    names = [
        name if counts[name] == 1 else f"{name} ({node})"
        for name, node in zip(names, graph, strict=True)
    ]
    number = {node: i for i, node in enumerate(graph)}
    pairs = [(number[u], number[v]) for u, neighbors in graph.adjacency() for v in neighbors]
    edge_index = torch.tensor(pairs, dtype=torch.long).view(-1, 2).t().contiguous()
    return Data(edge_index=edge_index, num_nodes=len(graph), node_names=names)


def _read_edges(text: str, header: bool | None) -> list[tuple[str, str]]:
    rows = _split_rows(text)
    if not rows:
        return []
    first = rows[0][1]
    named = [
        [i for i, cell in enumerate(first) if name.fullmatch(cell)] for name in (_SOURCE, _TARGET)
    ]
    if header is None:
        header = all(named) or (len(first) > 2 and not first[0]) or _starts_with_header(rows)
    source, target = (named[0][0], named[1][0]) if header and all(named) else (0, 1)
    if header and not first[0] and not all(named):
        source, target = 1, 2  # The unnamed first column is a data frame's index.

    edges = []
    for line, cells in rows[header:]:
        if len(cells) <= max(source, target) or not cells[source] or not cells[target]:
            raise ValueError(f"line {line} does not have two nodes: {_quote(cells)}")
        if not header and not all(_NUMBER.fullmatch(cell) for cell in cells[2:] if cell):
            raise ValueError(
                f"line {line} has more than two nodes and numbers: {_quote(cells)}. Quote names "
                f"that hold the separator. If the first line names the columns, pass --header."
            )
        if header and (cells == first or any(cells[len(first) :])):
            raise ValueError(f"line {line} does not fit under the header: {_quote(cells)}")
        if cells[source].startswith("#") or cells[target].startswith(("#", "%")):
            raise ValueError(f"line {line} has a node that starts like a comment: {_quote(cells)}")
        edges.append((cells[source], cells[target]))
    if not header and len(rows) > 1 and len(rows[1][1]) > 1 and _SOURCE.fullmatch(rows[1][1][0]):
        raise ValueError(
            f"line {rows[1][0]} looks like a header. Start the lines above it with '#'."
        )
    return edges


def _split_rows(text: str) -> list[Row]:
    if text.startswith("%%MatrixMarket"):
        raise ValueError("it is a Matrix Market file, not an edge list")
    lines = [
        (number, _TRAILER.sub("", line).rstrip())
        for number, line in enumerate(text.split("\n"), start=1)
        if line.strip(" \t,;") and not _COMMENT.match(line)
    ]
    if not lines:
        return []
    unquoted = re.sub(r'"[^"]*"', "", lines[-1][1].strip())
    separator = next((mark for mark in "\t;," if mark in unquoted), " ")
    if separator == "," and re.fullmatch(r"[^\s,]+ +[^\s,]+ +-?\d+,\d+", unquoted):
        separator = " "  # The comma is a weight's decimal mark.
    rows = []
    for number, line in lines:
        if separator == " " or separator not in line:
            (cells,) = csv.reader(
                [line.expandtabs(1).strip()], delimiter=" ", skipinitialspace=True
            )
            cells = cells if separator in " \t" else [line]
        else:
            (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
        rows.append((number, [_spelling(cell) for cell in cells]))
    return rows


def _spelling(cell: str) -> str:
    """One spelling for each name: accents composed, and 7 where a data frame wrote 7.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", cell.strip()))


def _starts_with_header(rows: list[Row]) -> bool:
    (line, first), rest = rows[0], [cells for _, cells in rows[1:]]
    if len(first) < 2 or any(_NUMBER.fullmatch(cell) for cell in first):
        return False
    if any(first[:2].count(cell) for cells in rest for cell in cells[:2]) and len(first) == 2:
        return False
    for column in range(len(first)):
        below = [cells[column] for cells in rest if column < len(cells)]
        if below and all(_NUMBER.fullmatch(cell) for cell in below):
            return True
    if len(first) > 2:
        return False
    raise ValueError(
        f"line {line} could be a header or an edge: {_quote(first)}. Say which with --header or "
        f"--no-header (in Python, 'header')."
    )


def _quote(cells: list[str]) -> str:
    return repr(cells)[:100]
