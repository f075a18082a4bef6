"""Canonical colors for the hard pieces of a graph."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from ..runtime.arrays import Int64s
from .orbits import arranged, order_by_one_mark, order_in_kernel
from .reductions import (
    complement_bipartite,
    complement_dense,
    count_cliques,
    count_nearby,
    find_core,
    number_twins,
)
from .search import MAX_NAUTY_NODES, check_search_size, search

_MAX_REMEMBERED_WORDS = 1024


def color_pieces(question: bytes) -> bytes:
    """Color the nodes of hard pieces, in a way that is canonical up to their symmetries."""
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
    if size > MAX_NAUTY_NODES:
        # Pendant trees dissolve once the core is ordered, and twins once they are numbered.
        in_core = find_core(size, arcs)
        if not in_core.all():
            arcs = arcs[in_core[arcs[:, 0]] & in_core[arcs[:, 1]]]
            arcs[:, :2] = (np.cumsum(in_core) - 1)[arcs[:, :2]]
            core, cells = core[in_core], cells[in_core]
        if (sparser := complement_dense(cells, arcs)) is not None:
            order = order_in_kernel(cells, sparser, color_pieces, search=True)
        elif (with_sides := complement_bipartite(cells, arcs)) is not None:
            ordered = order_in_kernel(*with_sides, color_pieces, search=True)
            order = None if ordered is None else ordered[ordered < len(cells)]
        else:
            check_search_size(len(cells))
            colors[core] = number_twins(cells, arcs)
            if colors.any():
                return b"", colors
            order = order_by_one_mark(cells, arcs, color_pieces)
        for count in (count_nearby, count_cliques):
            if order is None and (counts := count(cells, arcs)) is not None:
                colors[core] = counts
                return b"", colors
    if order is None:
        order = search(cells, arcs)
    colors[core[order]] = np.arange(len(order), 0, -1)
    return arranged(cells, arcs, order).astype(">i8").tobytes(), colors


_remembered = lru_cache(maxsize=4096)(_color_piece)
