"""The leading eigenvector of a strongly connected graph.

igraph's does not converge on long, thin graphs, and can abort the process on Ctrl-C.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Int64s

_MAX_DENSE_NODES, _MAX_RESTARTS, _MAX_SHIFTS, _MAX_POWERS = 100, 100, 100, 1000
# A vector's error is about 1e-16 over the relative gap, and scores tie within 1e-9 of their size.
_SMALLEST_GAP, _MILD_SHIFT, _ARPACK_NOISE, _NODA_NOISE = 1e-6, 1e-4, 1e-10, 1e-6

Vector = NDArray[np.float64]


def eigenvector_scores(graph: Any) -> Vector:
    """Each strongly connected component has its own vector, and a lone node scores 0."""
    scores = np.zeros(graph.vcount())
    for nodes in graph.connected_components():
        if len(nodes) > 1:
            component = graph.induced_subgraph(nodes).as_directed()
            scores[nodes] = perron_vector(len(nodes), np.array(component.get_edgelist()))
    return scores


def perron_vector(size: int, edges: Int64s) -> Vector:
    """Scores that are proportional to the sum over incoming edges, and peak at the eigenvalue.

    Where the largest eigenvalues lie too close for float64, as for two cliques at the ends of a
    path, a solver returns any mix of their vectors. Then it is the mix that equal scores lead to.
    """
    from scipy.sparse import csr_matrix

    source, target = edges.T
    if size <= _MAX_DENSE_NODES:
        dense = np.zeros((size, size))
        dense[target, source] = 1
        values, vectors = (np.linalg.eigh if (dense == dense.T).all() else np.linalg.eig)(dense)
        second, value = np.sort(values.real)[-2:]
        if value - second > _SMALLEST_GAP * value:
            return value * _peaking_at_one(vectors[:, values.real.argmax()])
    matrix = csr_matrix((np.ones(len(source)), (target, source)))
    if size > _MAX_DENSE_NODES:
        value, vector = _sparse_eigenpair(matrix)
        if vector is not None:
            return value * vector
    return value * _from_equal_scores(matrix, value)


def _peaking_at_one(vector: Vector) -> Vector:
    return np.abs(vector) / np.abs(vector).max()


def _sparse_eigenpair(matrix: Any) -> tuple[float, Vector | None]:
    """The vector is None if it depends on where the solver starts."""
    from scipy.sparse import linalg

    ones = np.ones(matrix.shape[0])
    if (degrees := matrix @ ones).min() == degrees.max():
        return degrees[0], ones
    starts = ones, ones + np.random.default_rng(0).random(len(ones))
    try:
        pairs, noise = [_by_arpack(matrix, start) for start in starts], _ARPACK_NOISE
    except linalg.ArpackNoConvergence:
        pairs, noise = [_by_noda(matrix, start) for start in starts], _NODA_NOISE
    (value, vector), (_, other) = pairs
    return value, vector if np.abs(vector - other).max() < noise else None


def _by_arpack(matrix: Any, start: Vector) -> tuple[float, Vector]:
    from scipy.sparse import linalg

    values, vectors = linalg.eigs(matrix, 1, which="LR", v0=start, maxiter=_MAX_RESTARTS)
    return values[0].real, _peaking_at_one(vectors[:, 0])


def _by_noda(matrix: Any, vector: Vector) -> tuple[float, Vector]:
    """Graphs with a tiny spectral gap are thin, and so cheap to factor."""
    from scipy.sparse import identity, linalg

    bound, unit = (matrix @ np.ones(len(vector))).max(), identity(len(vector), format="csr")
    for _ in range(_MAX_SHIFTS):
        solved = linalg.spsolve((1 + 1e-13) * bound * unit - matrix, vector)
        previous, vector = vector, np.maximum(solved / solved.max(), 1e-300)
        bound = (matrix @ vector / vector).max()
        if np.abs(vector - previous).max() < 1e-12:
            break
    return bound, vector


def _from_equal_scores(matrix: Any, value: float) -> Vector:
    """Iterations that magnify no rounding error: the power method, then a mild inverse one."""
    from scipy.sparse import identity, linalg

    vector = np.ones(matrix.shape[0])
    for _ in range(_MAX_POWERS):
        previous, vector = vector, _peaking_at_one(matrix @ vector + vector)
        if np.abs(vector - previous).max() < 1e-15:
            return vector
    factors = linalg.splu(((1 + _MILD_SHIFT) * value * identity(len(vector)) - matrix).tocsc())
    for _ in range(_MAX_SHIFTS):
        vector = _peaking_at_one(factors.solve(vector))
    return vector
