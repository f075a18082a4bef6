"""Canonical colors for the hard pieces of a graph, from nauty and BLISS."""

import threading
from collections import defaultdict
from functools import lru_cache

import numpy as np
import pynauty

from .jit import Int64s
from .orbits import arranged, order_by_one_mark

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
        used += int(colors.max()) + 1
    return answer.tobytes()


def _color_piece(size: int, piece: bytes) -> tuple[bytes, Int64s]:
    """Return a certificate, and colors that mean the same in all pieces that have it."""
    words = np.frombuffer(piece, np.int32).astype(np.int64)
    cells, arcs = words[:size], words[size:].reshape(-1, 3)
    colors, core = np.zeros(size, np.int64), np.arange(size)
    if size > _MAX_NAUTY_NODES:
        # Solvers are quadratic in the number of small, separate symmetries. Pendant trees dissolve
        # once the core is ordered, and twins once they are numbered.
        in_core = _core(size, arcs)
        if not in_core.all():
            arcs = arcs[in_core[arcs[:, 0]] & in_core[arcs[:, 1]]]
            arcs[:, :2] = (np.cumsum(in_core) - 1)[arcs[:, :2]]
            core, cells = core[in_core], cells[in_core]
        colors[core] = _number_twins(cells, arcs)
        if colors.any():
            return b"", colors
    order = _search(cells, arcs)
    colors[core[order]] = np.arange(len(order), 0, -1)
    return arranged(cells, arcs, order).astype(">i8").tobytes(), colors


_remembered = lru_cache(maxsize=4096)(_color_piece)


def _core(size: int, arcs: Int64s) -> np.ndarray:
    """Which nodes remain when leaves are removed again and again."""
    degree = np.bincount(arcs[:, 0], minlength=size)
    leaves = np.flatnonzero(degree == 1).tolist()
    if not leaves:
        return degree > 1
    # The sum of a leaf's remaining neighbors is its parent.
    neighbor_sum = np.bincount(arcs[:, 0], arcs[:, 1], size).astype(np.int64).tolist()
    remaining = degree.tolist()
    for leaf in leaves:
        parent = neighbor_sum[leaf]
        neighbor_sum[parent] -= leaf
        remaining[parent] -= 1
        if remaining[parent] == 1:
            leaves.append(parent)
    return np.array(remaining) > 1


def _number_twins(cells: Int64s, arcs: Int64s) -> Int64s:
    """Count off the nodes of one cell that have the same arcs, with or without one between them."""
    size = len(cells)
    numbers = np.zeros(size, np.int64)
    inner = arcs[cells[arcs[:, 0]] == cells[arcs[:, 1]]]
    inner_kind = np.zeros(size, np.int64)
    np.maximum.at(inner_kind, inner[:, 0], inner[:, 2])
    loops = np.stack([np.arange(size), np.arange(size), inner_kind], axis=1)
    for table in (arcs, np.concatenate([arcs, loops])):
        table = table[np.argsort(table[:, 0] * size + table[:, 1])]
        rows = table[:, 1:].tobytes()
        stops = (np.cumsum(np.bincount(table[:, 0])) * 2 * table.itemsize).tolist()
        seen: dict[tuple[int, bytes], int] = {}
        counted = []
        for cell, start, stop in zip(cells.tolist(), [0, *stops[:-1]], stops, strict=True):
            key = cell, rows[start:stop]
            seen[key] = number = seen.get(key, -1) + 1
            counted.append(number)
        numbers += counted
    return numbers


def _as_plain_graph(cells: Int64s, arcs: Int64s) -> tuple[Int64s, Int64s]:
    """Node colors and undirected edges, with extra nodes for arcs whose kind is not implied."""
    size = len(cells)
    colors = np.searchsorted(sorted(set(cells.tolist())), cells)
    tail, head, kind = arcs.T
    if (kind == kind[0]).all():
        return colors, arcs[tail < head, :2]
    cell_pair = colors[tail] * size + colors[head]
    _, sample, group = np.unique(cell_pair, return_index=True, return_inverse=True)
    mixed = (np.bincount(group, kind != kind[sample][group]) > 0)[group]
    plain = arcs[~mixed & (tail < head), :2]
    tail, head, kind = arcs[mixed].T
    # An edge u - v becomes the path u - (arc u, v) - (arc v, u) - v.
    extra = size + np.arange(len(tail))
    opposites = extra[np.argsort(np.minimum(tail, head) * size + np.maximum(tail, head))]
    edges = np.concatenate([plain, np.stack([tail, extra], axis=1), opposites.reshape(-1, 2)])
    kind_colors = colors.max() + 1 + np.unique(kind, return_inverse=True)[1]
    return np.concatenate([colors, kind_colors]), edges


def _search(cells: Int64s, arcs: Int64s) -> Int64s:
    """The nodes in canonical order."""
    colors, edges = _as_plain_graph(cells, arcs)
    if len(colors) > MAX_SEARCH_NODES:
        raise ValueError(
            f"This graph has a symmetric piece that needs a search over {len(colors):,} nodes, and "
            f"the limit is {MAX_SEARCH_NODES:,}. Pass 'exact=False' to break the last ties by node "
            f"number, or add a node attribute such as 'pos' that tells the nodes apart."
        )
    is_small = len(colors) <= _MAX_NAUTY_NODES
    order = None if is_small else order_by_one_mark(cells, arcs)
    if order is None:
        with _ONE_SEARCH_AT_A_TIME:
            order = np.array((_nauty if is_small else _bliss)(colors, edges))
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

    # Since igraph 1.0 this lists the nodes by position, whatever its docstring says.
    return igraph.Graph(len(colors), edges).canonical_permutation(color=colors.tolist())
