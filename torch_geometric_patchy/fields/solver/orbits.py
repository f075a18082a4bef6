"""A canonical order without a solver, for a piece whose smallest cell is one orbit.

Rings and grids are such pieces. BLISS is quadratic on a ring of symmetric parts, such as a cyclic
polymer, though marking any one node of the ring makes the rest dissolve.
"""

import numpy as np

from ..driver import Solver, run_pipeline
from ..graphs import GraphSet
from ..runtime.arrays import Int64s
from ..settings import Settings


def order_in_kernel(cells: Int64s, arcs: Int64s, solver: Solver, search: bool) -> Int64s | None:
    """The canonical order of a piece taken as a graph, or None if that needs `search`."""
    source, target, kinds = np.ascontiguousarray(arcs.T)
    mixed = (kinds != kinds[:1]).any()
    piece = GraphSet(
        node_ptr=np.array([0, len(cells)]),
        edge_ptr=np.array([0, len(arcs)]),
        source=source,
        target=target,
        node_rows=np.empty((len(cells), 0), np.int32),
        edge_rows=kinds.astype(np.int32)[:, None] if mixed else np.empty((len(arcs), 0), np.int32),
        label_rows=cells.astype(np.int32)[:, None],
    )
    labeled = run_pipeline(piece, Settings(exact=search), solver)
    return np.argsort(labeled.places) if labeled.is_canonical else None


def arranged(cells: Int64s, arcs: Int64s, order: Int64s) -> Int64s:
    """The piece written out with its nodes in `order`: equal only for an isomorphism."""
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    pairs = place[arcs[:, 0]] * len(order) + place[arcs[:, 1]]
    by_pair = np.argsort(pairs)
    return np.concatenate([[len(order)], cells[order], pairs[by_pair], arcs[by_pair, 2]])


def order_by_one_mark(cells: Int64s, arcs: Int64s, solver: Solver) -> Int64s | None:
    """The nodes in canonical order, or None. Which of the two never depends on their numbers."""
    from scipy.sparse import coo_matrix, csgraph

    size = len(cells)
    distinct, counts = np.unique(cells, return_counts=True)
    candidates = np.flatnonzero(cells == distinct[counts.argmin()])

    def order_with_mark(node: int) -> Int64s | None:
        return order_in_kernel(2 * cells + (np.arange(size) == node), arcs, solver, search=False)

    first = order_with_mark(candidates[0])
    if first is None:
        return None
    form = arranged(cells, arcs, first)
    # Each equal form reveals a symmetry, and a few random ones join all of an orbit.
    orbit, rng = np.arange(size), np.random.default_rng(0)
    while len(outside := candidates[orbit[candidates] != orbit[candidates[0]]]):
        other = order_with_mark(rng.choice(outside))
        if other is None or not np.array_equal(arranged(cells, arcs, other), form):
            return None
        joined = coo_matrix((np.ones(size, bool), (orbit[first], orbit[other])), (size, size))
        orbit = csgraph.connected_components(joined, directed=False)[1][orbit]
    return first
