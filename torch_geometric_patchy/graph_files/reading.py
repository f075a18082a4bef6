"""`read_graph`."""

import csv
import gzip
import zlib
from pathlib import Path
from xml.etree.ElementTree import ParseError

import networkx as nx
from torch_geometric.data import Data

from .edge_lists import read_edge_list
from .formats import MATRIX_MARKET_BANNER, READERS
from .graph import as_data

# What the libraries raise for a file that is not of their format, or was cut.
_MALFORMED = (nx.NetworkXError, ParseError, csv.Error, zlib.error, gzip.BadGzipFile, EOFError)


def read_graph(
    path: str | Path,
    directed: bool = False,
    header: bool | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
) -> Data:
    """Read a graph, with the list `node_names`, and any `edge_weight` and node attributes.

    Args:
        path: A GML, GraphML, GEXF, Pajek (`.net`) or Matrix Market (`.mtx`) file, by its suffix.
            Any other is a UTF-8 list of edges, or a matrix whose rows and columns have names. Each
            may also end in `.gz`.
        directed: Whether the edges of a list or a named matrix go one way. The other formats say
            so themselves.
        header: Whether a list's first line names the columns. By default this is read from the
            file, and a doubtful case is an error.
        source: The title of the list's column where edges start.
        target: The title of the column where they end.
    """
    path = Path(path).expanduser()
    content, plain_name = path.read_bytes(), Path(path.name.lower().removesuffix(".gz"))
    try:
        content = gzip.decompress(content) if path.suffix.lower() == ".gz" else content
        suffix, start = plain_name.suffix, content[:100].decode("utf-8-sig", "ignore")
        if MATRIX_MARKET_BANNER.match(start):
            suffix = ".mtx"
        elif start.lstrip().lower().startswith(("*vertices", "*network")):
            suffix = ".net"
        elif suffix == ".net" and b"*vertices" not in content.lower():
            suffix = ".txt"  # Plain lists of edges go by that suffix too.
        if suffix not in READERS:
            text = content.decode("utf-8-sig")
            graph = read_edge_list(path.name, text, directed, header, source, target)
        elif source or target:
            raise ValueError("only a list of edges has columns for 'source' and 'target' to name")
        else:
            graph = READERS[suffix](content)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it with that encoding.") from None
    except (*_MALFORMED, ValueError, KeyError, TypeError, OverflowError) as error:
        raise ValueError(f"Cannot read {path}: {error}".splitlines()[0]) from None
    if not len(graph.names):
        raise ValueError(f"{path} holds no nodes")
    return as_data(graph)
