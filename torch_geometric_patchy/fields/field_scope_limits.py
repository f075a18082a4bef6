"""Refuse the graphs on which `scope="field"` would take far too long."""

import numpy as np
from numpy.typing import NDArray

from .graphs import GraphSet
from .labeling.centrality import check_cost
from .runtime.arrays import Int64s
from .settings import Settings

MAX_SQUARED_DEGREES = 10**9
MAX_EDGES_IN_NEIGHBORHOODS = 2 * 10**8
_SAMPLED_EDGES = 500


def check_work(graphs: GraphSet, union: GraphSet, settings: Settings) -> None:
    """Every neighbor of a hub may assemble all the others, so the work is quadratic."""
    ends = {"in": [union.target], "out": [union.source], "both": [union.source, union.target]}
    degree = np.max(
        [np.bincount(e, minlength=union.num_nodes) for e in ends[settings.direction]], 0
    )
    starts = graphs.node_ptr[:-1][np.diff(graphs.node_ptr) > 0]
    if len(starts) == 0:
        return
    sizes = np.diff(starts, append=graphs.num_nodes)
    roots = np.repeat(np.minimum(sizes, settings.width) if settings.has_width else sizes, sizes)
    work = degree.astype(float) * np.minimum(degree, roots)
    squared = np.add.reduceat(work, starts).max()
    if squared > MAX_SQUARED_DEGREES:
        raise ValueError(
            f"scope='field' would label about {squared:.1e} nodes around this graph's hubs (the "
            f"largest has {degree.max():,} edges); the limit is {MAX_SQUARED_DEGREES:.0e}. Use "
            f"scope='graph'."
        )
    _check_density(union, degree, roots / np.repeat(sizes, sizes), starts)
    check_cost(settings.labeling, np.add.reduceat(work * degree, starts).max())


def _check_density(
    union: GraphSet, degree: Int64s, share: NDArray[np.float64], starts: Int64s
) -> None:
    """Each neighborhood is labeled with all its edges, which in a dense graph is cubic work.

    `share` is the part of each node's graph that is roots. An edge lies in the neighborhood of each
    neighbor that its ends have in common, and a sample of the edges tells how many those are.
    """
    source, target = union.source, union.target
    at_most = np.minimum(degree[source], degree[target]) * share[source]
    if at_most.sum() <= MAX_EDGES_IN_NEIGHBORHOODS:
        return
    from scipy.sparse import csr_matrix

    matrix = csr_matrix((np.ones(len(source), bool), (source, target)), (len(degree),) * 2)
    matrix, graph_of_edge = matrix + matrix.T, np.searchsorted(starts, source, side="right")
    for graph in np.flatnonzero(np.bincount(graph_of_edge, at_most) > MAX_EDGES_IN_NEIGHBORHOODS):
        edges = np.flatnonzero(graph_of_edge == graph)
        sample = np.random.default_rng(0).choice(edges, _SAMPLED_EDGES)
        in_common = matrix[source[sample]].multiply(matrix[target[sample]]).nnz / _SAMPLED_EDGES
        if (work := in_common * len(edges) * share[source[edges[0]]]) > MAX_EDGES_IN_NEIGHBORHOODS:
            raise ValueError(
                f"scope='field' would label about {work:.1e} edges in this dense graph's "
                f"neighborhoods; the limit is {MAX_EDGES_IN_NEIGHBORHOODS:.0e}. Use scope='graph'."
            )
