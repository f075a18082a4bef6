"""The formats that a library reads. An entry of `READERS` is all that a new one needs."""

import io
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from ..fields.builder import MAX_NODES
from .graph import Graph, distinct_names, two_sided

_PAJEK_EDGES = re.compile(r"^\*(arcs|edges|matrix)", re.IGNORECASE | re.MULTILINE)
_EMPTY_PAJEK_EDGES = re.compile(r"^\*(arcs|edges).*\s*(?=^\*|\Z)", re.IGNORECASE | re.MULTILINE)
MATRIX_MARKET_BANNER = re.compile(r"\s*%+\s*MatrixMarket", re.IGNORECASE)


def _from_networkx(graph: nx.Graph) -> Graph:
    nodes, number = (
        [each for _, each in graph.nodes(data=True)],
        {n: i for i, n in enumerate(graph)},
    )
    names = distinct_names([each.get("label", each.get("name")) for each in nodes], list(graph))
    keys = dict.fromkeys(key for each in nodes for key in each if key != "label")
    edges = list(graph.edges(data=True))
    # Without direction, an edge and its reverse are parallel.
    ends = list if graph.is_directed() else sorted
    return Graph(
        names,
        [ends((number[u], number[v])) for u, v, _ in edges],
        [_weight_in(each) for *_, each in edges],
        graph.is_directed(),
        {str(key): [each.get(key) for each in nodes] for key in keys},
    )


def _weight_in(attributes: dict[str, Any]) -> float:
    """GML files often call it "value"."""
    if "weight" in attributes:
        return float(attributes["weight"])
    return value if isinstance(value := attributes.get("value"), int | float) else np.nan


def _gml(content: bytes) -> Graph:
    text = content.decode("utf-8-sig")
    if not re.search(r"\bmultigraph\s+\d", text):
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    return _from_networkx(nx.parse_gml(text, label="id"))


def _pajek(content: bytes) -> Graph:
    """Networkx takes all lines after the first heading for its kind of edge, so igraph reads it."""
    import igraph

    text = content.decode("utf-8-sig").replace("\r\n", "\n")
    if not _PAJEK_EDGES.search(text):
        raise ValueError("it has neither '*Edges' nor '*Arcs', so it may have been cut")
    # Pajek writes both headings even if one is empty, and the last would decide the direction.
    text = _EMPTY_PAJEK_EDGES.sub("", text)
    kinds = {heading.lower() == "edges" for heading in _PAJEK_EDGES.findall(text)}
    if len(kinds) > 1:
        raise ValueError("it has both arcs and edges. List each edge as two arcs.")
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "graph.net")).write_text(
            text + "\n" + "*Edges\n" * (not kinds), "utf-8"
        )
        try:
            graph = igraph.Graph.Read_Pajek(str(file))
        except igraph.InternalError as error:
            raise ValueError(str(error).split(": ", 1)[-1]) from None
    attributes = {key: graph.vs[key] for key in graph.vs.attributes()}
    labels = attributes.pop("name", [None] * graph.vcount())
    attributes.pop("id", None)
    return Graph(
        distinct_names([label or None for label in labels], range(1, graph.vcount() + 1)),
        graph.get_edgelist(),
        graph.es["weight"] if "weight" in graph.es.attributes() else None,
        graph.is_directed(),
        attributes,
    )


def _matrix_market(content: bytes) -> Graph:
    """Entry (i, j) is an edge from i to j. A matrix that is not square joins two sets of nodes."""
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_matrix

    text = MATRIX_MARKET_BANNER.sub("%%MatrixMarket", content.decode("utf-8-sig"), 1).encode()
    rows, columns, entries, _, field, _ = mminfo(io.BytesIO(text))
    if max(rows, columns) > MAX_NODES or entries > len(text) or field == "complex":
        raise ValueError(f"its {rows} by {columns} matrix of {entries} {field} entries is no graph")
    matrix = coo_matrix(mmread(io.BytesIO(text)))
    matrix.eliminate_zeros()
    weights, pairs = (
        None if field == "pattern" else matrix.data,
        np.stack([matrix.row, matrix.col], 1),
    )
    if rows == columns:
        return Graph([str(i + 1) for i in range(rows)], pairs, weights, directed=True)
    names = two_sided(range(1, rows + 1), range(1, columns + 1))
    return Graph(names, pairs + np.array([0, rows]), weights, directed=False)


def _graphml(content: bytes) -> Graph:
    return _from_networkx(nx.read_graphml(io.BytesIO(content), force_multigraph=True))


READERS: dict[str, Callable[[bytes], Graph]] = {
    ".gml": _gml,
    ".graphml": _graphml,
    ".xml": _graphml,
    ".gexf": lambda content: _from_networkx(nx.read_gexf(io.BytesIO(content))),
    ".net": _pajek,
    ".paj": _pajek,
    ".mtx": _matrix_market,
}
