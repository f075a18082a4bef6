"""Ways to spare a solver the large pieces on which it is quadratic or worse.

A piece is its nodes' `cells` and its `arcs`, a row (from, to, kind) for each direction of an edge.
"""

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Int64s

# These bounds decide the slot order of symmetric graphs, so they are part of the stored format.
_MIN_DENSE_CELL, _TYPICAL_BALL = 16, 50
_MIN_BIPARTITE_NODES = 1000
_STRONGLY_REGULAR_NODES, _MAX_CLIQUE_STEPS = (600, 5000), 1e11


def find_core(size: int, arcs: Int64s) -> NDArray[np.bool_]:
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


def number_twins(cells: Int64s, arcs: Int64s) -> Int64s:
    """Count off the nodes of one cell that have the same arcs, with or without one between them."""
    size = len(cells)
    numbers = np.zeros(size, np.int64)
    # Most pieces have none: twins have equal sums over their neighbors, with or without themselves.
    weights, sums = np.random.default_rng(0).integers(2**63, size=size), np.zeros(size, np.int64)
    np.add.at(sums, arcs[:, 0], weights[arcs[:, 1]])
    if all(np.diff(np.sort(total)).all() for total in (sums, sums + weights)):
        return numbers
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


def group_by_cells(cells: Int64s, arcs: Int64s) -> tuple[Int64s, Int64s, NDArray[np.bool_]]:
    """Group arcs by the cells of their ends.

    Returns an arc of each group, each arc's group, and which groups have several kinds.
    """
    pair = cells[arcs[:, 0]] * (cells.max() + 1) + cells[arcs[:, 1]]
    _, sample, group = np.unique(pair, return_index=True, return_inverse=True)
    return sample, group, np.bincount(group, arcs[:, 2] != arcs[sample, 2][group]) > 0


def complement_dense(cells: Int64s, arcs: Int64s) -> Int64s | None:
    """Where two cells have most of their possible arcs, all alike, list the missing ones."""
    if 2 * np.bincount(arcs[:, 0]).max() < _MIN_DENSE_CELL:
        return None
    sizes = np.bincount(cells)
    sample, group, mixed = group_by_cells(cells, arcs)
    tail_cell, head_cell = cells[arcs[sample, 0]], cells[arcs[sample, 1]]
    possible = sizes[tail_cell] * (sizes[head_cell] - (tail_cell == head_cell))
    dense = ~mixed & (2 * np.bincount(group) > possible)
    dense &= np.maximum(sizes[tail_cell], sizes[head_cell]) >= _MIN_DENSE_CELL
    if not dense.any():
        return None
    by_cell, starts, size = np.argsort(cells), np.cumsum(sizes) - sizes, len(cells)
    blocks = []
    for a, b, kind in zip(tail_cell[dense], head_cell[dense], arcs[sample[dense], 2], strict=True):
        tails, heads = (by_cell[starts[cell] : starts[cell] + sizes[cell]] for cell in (a, b))
        blocks.append(np.stack(np.broadcast_arrays(tails[:, None], heads, kind), -1).reshape(-1, 3))
    every = np.concatenate(blocks)
    pairs = [table[:, 0] * size + table[:, 1] for table in (every, arcs)]
    present = np.isin(pairs[0], pairs[1], assume_unique=True)
    return np.concatenate([arcs[~dense[group]], every[~present & (every[:, 0] != every[:, 1])]])


def count_nearby(cells: Int64s, arcs: Int64s) -> Int64s | None:
    """How many nodes lie within a few hops of each, if that splits a cell.

    It finds the rare short cycles of a random regular graph, which refinement cannot see.
    """
    import igraph

    size = len(cells)
    degree = np.bincount(arcs[:, 0]).max()
    if degree > _TYPICAL_BALL:
        return None
    radius = max(2, int(np.log(_TYPICAL_BALL) / np.log(max(degree, 2))))
    graph = igraph.Graph(size, arcs[arcs[:, 0] < arcs[:, 1], :2])
    return _if_it_splits(cells, np.array(graph.neighborhood_size(order=radius)))


def complement_bipartite(cells: Int64s, arcs: Int64s) -> tuple[Int64s, Int64s] | None:
    """A large piece with two sides and most arcs between them, as its missing arcs.

    The cells cannot tell the sides apart, so each side gets one more node that is joined to it.
    """
    from scipy.sparse import coo_matrix, csgraph

    size, (tail, head, kind) = len(cells), arcs.T
    if size < _MIN_BIPARTITE_NODES or 8 * len(arcs) < 3 * size**2 or (kind != kind[0]).any():
        return None
    matrix = coo_matrix((np.ones(len(arcs), bool), (tail, head)), (size, size))
    side = csgraph.shortest_path(matrix.tocsr(), unweighted=True, indices=0).astype(np.int64) % 2
    if (side[tail] == side[head]).any():
        return None
    missing = np.argwhere((side[:, None] != side) & ~matrix.toarray())
    to_sides = np.stack([np.append(np.arange(size), size), size + np.append(side, 1)], axis=1)
    pairs = np.concatenate([missing, to_sides, to_sides[:, ::-1]])
    return np.append(cells, [cells.max() + 1] * 2), np.insert(pairs, 2, kind[0], axis=1)


def count_cliques(cells: Int64s, arcs: Int64s) -> Int64s | None:
    """The 4-cliques at each node of a large strongly regular piece, if they split a cell.

    In such a piece, as that of a Latin square, a solver must try all pairs of nodes.
    """
    size = len(cells)
    if not _STRONGLY_REGULAR_NODES[0] <= size <= _STRONGLY_REGULAR_NODES[1]:
        return None
    degrees = np.bincount(arcs[:, 0])
    if degrees.min() < degrees.max() or size * float(degrees[0]) ** 3 > _MAX_CLIQUE_STEPS:
        return None
    matrix = np.zeros((size, size), np.float32)  # Counts up to the size are exact in it.
    matrix[arcs[:, 0], arcs[:, 1]] = 1
    in_common = matrix @ matrix
    if np.ptp(in_common[matrix > 0]) or np.ptp(in_common[matrix + np.eye(size) == 0]):
        return None
    around = (matrix[np.ix_(row > 0, row > 0)] for row in matrix)
    counts = np.array([(part @ part * part).sum(dtype=np.float64) for part in around])
    return _if_it_splits(cells, np.unique(counts, return_inverse=True)[1])


def _if_it_splits(cells: Int64s, counts: Int64s) -> Int64s | None:
    some = np.empty(cells.max() + 1, np.int64)
    some[cells] = counts
    return counts if (some[cells] != counts).any() else None
