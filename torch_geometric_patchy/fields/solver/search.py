"""The canonical order of one piece, from nauty or BLISS."""

import threading
from collections import defaultdict

import numpy as np
import pynauty

from ..runtime.arrays import Int64s
from .reductions import group_by_cells

MAX_SEARCH_NODES = 500_000
# Nauty stores a dense matrix; BLISS is sparse, but igraph takes half a second to import.
# This bound decides the slot order of symmetric graphs, so it is part of the stored format.
MAX_NAUTY_NODES = 64
# So is the way in which BLISS picks a cell to split: the first of the largest.
_BLISS_HEURISTIC = "fl"
_ONE_SEARCH_AT_A_TIME = threading.Lock()
_thread = threading.local()


class NeedsCallersThread(Exception):
    """BLISS holds the GIL and hears Ctrl-C only on the main thread, so a helper may not run it."""


def mark_helper_thread() -> None:
    _thread.is_helper = True


def check_search_size(size: int) -> None:
    if size > MAX_SEARCH_NODES:
        raise ValueError(
            f"This graph has a symmetric piece that needs a search over {size:,} nodes, and the "
            f"limit is {MAX_SEARCH_NODES:,}. Pass 'exact=False' to break the last ties by node "
            f"number, or add a node attribute such as 'pos' that tells the nodes apart."
        )


def _as_plain_graph(cells: Int64s, arcs: Int64s) -> tuple[Int64s, Int64s]:
    """Node colors and undirected edges, with extra nodes for arcs whose kind is not implied."""
    size = len(cells)
    colors = np.searchsorted(sorted(set(cells.tolist())), cells)
    tail, head, kind = arcs.T
    if (kind == kind[0]).all():
        return colors, arcs[tail < head, :2]
    _, group, mixed = group_by_cells(cells, arcs)
    plain = arcs[~mixed[group] & (tail < head), :2]
    tail, head, kind = arcs[mixed[group]].T
    # An edge u - v becomes the path u - (arc u, v) - (arc v, u) - v.
    extra = size + np.arange(len(tail))
    opposites = extra[np.argsort(np.minimum(tail, head) * size + np.maximum(tail, head))]
    edges = np.concatenate([plain, np.stack([tail, extra], axis=1), opposites.reshape(-1, 2)])
    kind_colors = colors.max() + 1 + np.unique(kind, return_inverse=True)[1]
    return np.concatenate([colors, kind_colors]), edges


def search(cells: Int64s, arcs: Int64s) -> Int64s:
    """The nodes in canonical order."""
    colors, edges = _as_plain_graph(cells, arcs)
    check_search_size(len(colors))
    with _ONE_SEARCH_AT_A_TIME:
        order = np.array((_nauty if len(colors) <= MAX_NAUTY_NODES else _bliss)(colors, edges))
    return order[order < len(cells)]


def _nauty(colors: Int64s, edges: Int64s) -> list[int]:
    neighbors = defaultdict(list)
    for u, v in edges.tolist():
        neighbors[u].append(v)
    # pynauty leaks memory on a graph of one color, so an isolated node adds a second.
    cells: list[set[int]] = [set() for _ in range(colors.max() + 1)] + [{len(colors)}]
    for node, color in enumerate(colors.tolist()):
        cells[color].add(node)
    graph = pynauty.Graph(len(colors) + 1, adjacency_dict=neighbors, vertex_coloring=cells)
    return pynauty.canon_label(graph)


def _bliss(colors: Int64s, edges: Int64s) -> list[int]:
    import igraph

    if getattr(_thread, "is_helper", False):
        raise NeedsCallersThread
    graph = igraph.Graph(len(colors), edges)
    try:
        # Since igraph 1.0 this lists the nodes by position, whatever its docstring says.
        return graph.canonical_permutation(sh=_BLISS_HEURISTIC, color=colors.tolist())
    except SystemError as error:  # How igraph reports Ctrl-C here.
        raise error.__cause__ or error from None
