"""Centralities, as ranks that rounding errors cannot change."""

import threading
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..graphs import GraphSet
from ..runtime.arrays import Int32s, Int64s
from .names import CENTRALITIES

MAX_PATH_STEPS = 2 * 10**10
_RELATIVE_TOLERANCE, _TOLERANCE_OF_LARGEST = 1e-9, 1e-12
_MAX_REMEMBERED_EDGES = 256
_ONE_CALLER_AT_A_TIME = threading.Lock()


def check_cost(name: str | None, steps: float) -> None:
    """Refuse a search from every node that would take more than `MAX_PATH_STEPS`."""
    if (
        steps > MAX_PATH_STEPS
        and name in CENTRALITIES
        and CENTRALITIES[name].searches_from_every_node
    ):
        raise ValueError(
            f"labeling={name!r} searches from every node, which takes about {steps:.1e} steps on "
            f"this graph; the limit is {MAX_PATH_STEPS:.0e}. Use 'wl', 'degree', 'pagerank' or "
            f"'core', or scope='field' on a graph without hubs."
        )


def centrality_rows(graphs: GraphSet, name: str, direction: str) -> Int32s:
    """One word per node that ranks it in its graph. Only the nodes' numbers affect rounding."""
    rows = np.empty((graphs.num_nodes, 1), np.int32)
    node_ptr, edge_ptr = graphs.node_ptr.tolist(), graphs.edge_ptr.tolist()
    # With several threads the last bits vary, and PageRank hangs in forked workers.
    with _ONE_CALLER_AT_A_TIME, _thread_pools().limit(limits=1):
        for g in range(graphs.num_graphs):
            size, edges = node_ptr[g + 1] - node_ptr[g], slice(edge_ptr[g], edge_ptr[g + 1])
            if size:
                pairs = _distinct_pairs(size, graphs.source[edges], graphs.target[edges], direction)
                rank = _remembered if len(pairs) <= _MAX_REMEMBERED_EDGES else _rank_nodes
                rows[node_ptr[g] : node_ptr[g + 1], 0] = rank(name, size, pairs.tobytes())
    return rows


def _distinct_pairs(size: int, source: Int64s, target: Int64s, direction: str) -> Int64s:
    pairs = target * size + source if direction == "out" else source * size + target
    pairs = pairs[source != target]
    if direction == "both":
        pairs = np.concatenate([pairs, pairs % size * size + pairs // size])
    pairs.sort()
    return pairs[np.diff(pairs, prepend=-1) != 0]


def _rank_nodes(name: str, size: int, distinct_pairs: bytes) -> Int64s:
    import igraph

    pairs = np.frombuffer(distinct_pairs, np.int64)
    source, target = np.divmod(pairs, size)
    directed = not np.array_equal(pairs, np.sort(target * size + source))
    edges = np.stack([source, target], axis=1)
    graph = igraph.Graph(size, edges if directed else edges[source < target], directed)
    scores = np.asarray(CENTRALITIES[name].scores(graph), np.float64)
    order = np.argsort(scores)
    ascending = scores[order]
    noise = _RELATIVE_TOLERANCE * ascending[1:] + _TOLERANCE_OF_LARGEST * ascending[-1]
    ranks = np.zeros(size, np.int64)
    ranks[order[1:]] = np.cumsum(np.diff(ascending) > noise)
    return ranks


_remembered = lru_cache(maxsize=4096)(_rank_nodes)


@cache
def _thread_pools() -> Any:
    # Their libraries must be loaded to be found.
    import igraph  # noqa: F401
    import scipy.sparse.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
