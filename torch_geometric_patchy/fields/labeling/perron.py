"""The leading eigenvector of a strongly connected graph.

igraph's does not converge on long, thin graphs, and can abort the process on Ctrl-C.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Int64s

_MAX_DENSE_NODES, _MAX_RESTARTS, _MAX_SHIFTS = 100, 100, 100


def eigenvector_scores(graph: Any) -> NDArray[np.float64]:
    """Each strongly connected component has its own vector, and a lone node scores 0."""
    scores = np.zeros(graph.vcount())
    for nodes in graph.connected_components():
        if len(nodes) > 1:
            component = graph.induced_subgraph(nodes).as_directed()
            scores[nodes] = perron_vector(len(nodes), np.array(component.get_edgelist()))
    return scores


def perron_vector(size: int, edges: Int64s) -> NDArray[np.float64]:
    """Scores that are proportional to the sum over incoming edges, and peak at the eigenvalue."""
    source, target = edges.T
    if size > _MAX_DENSE_NODES:
        value, vector = _sparse_eigenpair(size, source, target)
    else:
        matrix = np.zeros((size, size))
        matrix[target, source] = 1
        values, vectors = (np.linalg.eigh if (matrix == matrix.T).all() else np.linalg.eig)(matrix)
        value, vector = values.real.max(), vectors[:, values.real.argmax()]
    return value * np.abs(vector) / np.abs(vector).max()


def _sparse_eigenpair(
    size: int, source: Int64s, target: Int64s
) -> tuple[float, NDArray[np.float64]]:
    from scipy.sparse import csr_matrix, identity, linalg

    matrix, vector = csr_matrix((np.ones(len(source)), (target, source))), np.ones(size)
    degrees = matrix @ vector
    if degrees.min() == degrees.max():
        return degrees[0], vector
    try:
        values, vectors = linalg.eigs(matrix, 1, which="LR", v0=vector, maxiter=_MAX_RESTARTS)
        return values[0].real, vectors[:, 0]
    except linalg.ArpackNoConvergence:
        # Graphs with a tiny spectral gap are thin, and so cheap to factor: Noda's iteration.
        bound = degrees.max()
        for _ in range(_MAX_SHIFTS):
            solved = linalg.spsolve(
                (1 + 1e-13) * bound * identity(size, format="csr") - matrix, vector
            )
            previous, vector = vector, np.maximum(solved / solved.max(), 1e-300)
            bound = (matrix @ vector / vector).max()
            if np.abs(vector - previous).max() < 1e-12:
                break
        return bound, vector
