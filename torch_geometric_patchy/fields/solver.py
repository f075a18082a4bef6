"""Canonical colors for the hard pieces of a graph, from nauty and BLISS."""

import threading
from collections import defaultdict
from functools import lru_cache

import numpy as np
import pynauty

from .jit import Int64s
from .orbits import arranged, order_by_one_mark, order_in_kernel
from .reductions import complement_dense, count_nearby, find_core, group_by_cells, number_twins

MAX_SEARCH_NODES = 500_000
# Nauty stores a dense matrix; BLISS is sparse, but igraph takes half a second to import.
# This bound decides the slot order of symmetric graphs, so it is part of the stored format.
_MAX_NAUTY_NODES = 64
_MAX_REMEMBERED_WORDS = 1024
_ONE_SEARCH_AT_A_TIME = threading.Lock()


def color_pieces(question: bytes) -> bytes:
    """Color the nodes of hard pieces, in a way that is canonical up to their symmetries.

    The question is int32: the graph's node count, then for each piece its node count, its length
    in words, its nodes, their cells, and (from, to, kind) for each arc. The answer has an int32 for
    each node of the graph.
    """
    words = np.frombuffer(question, np.int32)
    by_certificate = defaultdict(list)
    at = 1
    while at < len(words):
        size, length = words[at : at + 2].tolist()
        color = _remembered if length <= _MAX_REMEMBERED_WORDS else _color_piece
        certificate, colors = color(size, words[at + 2 + size : at + length].tobytes())
        by_certificate[certificate].append((words[at + 2 : at + 2 + size], colors))
        at += length

    answer = np.zeros(words[0], np.int32)
    used = 0
    for certificate in sorted(by_certificate):
        for nodes, colors in by_certificate[certificate]:
            answer[nodes] = used + colors
        used += 1 + max(int(colors.max()) for _, colors in by_certificate[certificate])
    return answer.tobytes()


def _color_piece(size: int, piece: bytes) -> tuple[bytes, Int64s]:
    """Return a certificate, and colors that mean the same in all pieces that have it.

    The certificate is empty if the colors only bring the piece closer to dissolving.
    """
    words = np.frombuffer(piece, np.int32).astype(np.int64)
    cells, arcs = words[:size], words[size:].reshape(-1, 3)
    colors, core = np.zeros(size, np.int64), np.arange(size)
    order = None
    if size > _MAX_NAUTY_NODES:
        # Pendant trees dissolve once the core is ordered, and twins once they are numbered.
        in_core = find_core(size, arcs)
        if not in_core.all():
            arcs = arcs[in_core[arcs[:, 0]] & in_core[arcs[:, 1]]]
            arcs[:, :2] = (np.cumsum(in_core) - 1)[arcs[:, :2]]
            core, cells = core[in_core], cells[in_core]
        if (sparser := complement_dense(cells, arcs)) is not None:
            order = order_in_kernel(cells, sparser, search=True)
        else:
            _check_size(len(cells))
            colors[core] = number_twins(cells, arcs)
            if colors.any():
                return b"", colors
            order = order_by_one_mark(cells, arcs)
        if order is None and (nearby := count_nearby(cells, arcs)) is not None:
            colors[core] = nearby
            return b"", colors
    if order is None:
        order = _search(cells, arcs)
    colors[core[order]] = np.arange(len(order), 0, -1)
    return arranged(cells, arcs, order).astype(">i8").tobytes(), colors


_remembered = lru_cache(maxsize=4096)(_color_piece)


def _check_size(size: int) -> None:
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


def _search(cells: Int64s, arcs: Int64s) -> Int64s:
    """The nodes in canonical order."""
    colors, edges = _as_plain_graph(cells, arcs)
    _check_size(len(colors))
    with _ONE_SEARCH_AT_A_TIME:
        order = np.array((_nauty if len(colors) <= _MAX_NAUTY_NODES else _bliss)(colors, edges))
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

    try:
        # Since igraph 1.0 this lists the nodes by position, whatever its docstring says.
        return igraph.Graph(len(colors), edges).canonical_permutation(color=colors.tolist())
    except SystemError as error:  # How igraph reports Ctrl-C here.
        raise error.__cause__ or error from None
