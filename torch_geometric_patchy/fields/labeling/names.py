"""The built-in labelings. It imports late, so that `patchy --help` may list them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

Scores = list[float]


class Centrality(NamedTuple):
    """`scores` gets an `igraph.Graph` without loops or repeated edges."""

    scores: Callable[[Any], Scores]
    searches_from_every_node: bool = False


def _closeness(graph: Any) -> Scores:
    """Scaled by the share of nodes that reach a node (Wasserman and Faust), as in networkx."""
    closeness = [0.0 if math.isnan(score) else score for score in graph.closeness(mode="in")]
    if graph.is_connected():
        return closeness
    reached_by = graph.neighborhood_size(order=graph.vcount(), mode="in", mindist=1)
    return [score * count for score, count in zip(closeness, reached_by, strict=True)]


def _eigenvector(graph: Any) -> Scores:
    from .perron import eigenvector_scores

    return eigenvector_scores(graph).tolist()


CENTRALITIES = {
    "betweenness": Centrality(lambda graph: graph.betweenness(), searches_from_every_node=True),
    "closeness": Centrality(_closeness, searches_from_every_node=True),
    "pagerank": Centrality(lambda graph: graph.pagerank(damping=0.85)),
    "eigenvector": Centrality(_eigenvector),
    "core": Centrality(lambda graph: graph.coreness()),
}
# The pipeline itself computes the first two.
LABELINGS = ("wl", "degree", *CENTRALITIES)
