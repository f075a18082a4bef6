"""The leading eigenvector of a strongly connected graph.

igraph's does not converge on long, thin graphs, and can abort the process on Ctrl-C.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.arrays import Int64s

_MAX_DENSE_NODES, _MAX_RESTARTS, _MAX_SHIFTS, _MAX_POWERS = 100, 100, 100, 1000
_MAX_FACTORED_EDGES, _MILD_SHIFT, _SHARP_SHIFT = 20_000, 1e-4, 1e-9
# Scores tie within 1e-9 of their size plus 1e-12 of the largest, and noise must stay well below.
_HARMLESS_NOISE, _MAX_NOISE, _MAX_NODA_NOISE = 1e-14, 1e-10, 1e-6

Vector = NDArray[np.float64]
# The value, the vector, and the error of its entries. Where that is too large there is no vector.
Eigenpair = tuple[float, Vector | None, float]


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

    def matrix() -> Any:
        return csr_matrix((np.ones(len(source)), (target, source)))

    is_small = size <= _MAX_DENSE_NODES
    value, vector, noise = (
        _dense_eigenpair(size, edges) if is_small else _sparse_eigenpair(matrix())
    )
    if vector is None:
        return value * _from_equal_scores(matrix(), value)
    if noise > _HARMLESS_NOISE and len(edges) <= _MAX_FACTORED_EDGES:
        # The smallest scores would drown in that noise. This gives each its own precision.
        vector = _inverse_iteration(matrix(), value, vector, _SHARP_SHIFT, steps=2)
    return value * vector


def _dense_eigenpair(size: int, edges: Int64s) -> Eigenpair:
    matrix = np.zeros((size, size))
    matrix[edges[:, 1], edges[:, 0]] = 1
    values, vectors = (np.linalg.eigh if (matrix == matrix.T).all() else np.linalg.eig)(matrix)
    second, value = np.sort(values.real)[-2:]
    noise = np.finfo(float).eps * value / max(value - second, 1e-300)
    vector = _peaking_at_one(vectors[:, values.real.argmax()])
    return value, vector if noise < _MAX_NOISE else None, noise


def _peaking_at_one(vector: Vector) -> Vector:
    return np.abs(vector) / np.abs(vector).max()


def _sparse_eigenpair(matrix: Any) -> Eigenpair:
    """The noise is how much the vector depends on where the solver starts."""
    from scipy.sparse import linalg

    ones = np.ones(matrix.shape[0])
    if (degrees := matrix @ ones).min() == degrees.max():
        return degrees[0], ones, 0
    starts = ones, ones + np.random.default_rng(0).random(len(ones))
    try:
        pairs, limit = [_by_arpack(matrix, start) for start in starts], _MAX_NOISE
    except linalg.ArpackNoConvergence:
        pairs, limit = [_by_noda(matrix, start) for start in starts], _MAX_NODA_NOISE
    (value, vector), (_, other) = pairs
    noise = np.abs(vector - other).max()
    return value, vector if noise < limit else None, noise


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
    vector = np.ones(matrix.shape[0])
    for _ in range(_MAX_POWERS):
        previous, vector = vector, _peaking_at_one(matrix @ vector + vector)
        if np.abs(vector - previous).max() < 1e-15:
            return vector
    return _inverse_iteration(matrix, value, vector, _MILD_SHIFT, _MAX_SHIFTS)


def _inverse_iteration(
    matrix: Any, value: float, vector: Vector, shift: float, steps: int
) -> Vector:
    from scipy.sparse import identity, linalg

    shifted = ((1 + shift) * value * identity(len(vector)) - matrix).tocsc()
    # Without pivoting, every step adds numbers of one sign, so small scores lose no digits.
    options = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0}
    factors = linalg.splu(shifted, **options, options={"SymmetricMode": True})
    for _ in range(steps):
        vector = _peaking_at_one(factors.solve(vector))
    return vector
