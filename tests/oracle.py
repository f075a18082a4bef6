"""PATCHY-SAN written plainly on networkx, to check the kernels against."""

import networkx as nx


def search_graph(data, direction="in"):
    """A graph in which a node's predecessors are its neighbors in `direction`."""
    graph = nx.empty_graph(data.num_nodes, create_using=nx.DiGraph)
    edges = [(u, v) for u, v in data.edge_index.t().tolist() if u != v]
    if direction != "out":
        graph.add_edges_from(edges)
    if direction != "in":
        graph.add_edges_from((v, u) for u, v in edges)
    return graph


def dense_ranks(keys):
    """0 for the smallest key, 1 for the next, and so on."""
    rank = {key: i for i, key in enumerate(sorted(set(keys.values())))}
    return {node: rank[key] for node, key in keys.items()}


def wl_ranks(graph, rounds=None, attributes=None):
    rows = {v: [] if attributes is None else (-attributes[v]).tolist() for v in graph}
    ranks = dense_ranks({v: (-graph.in_degree(v), *rows[v]) for v in graph})
    for _ in range(len(graph) if rounds is None else rounds):
        refined = dense_ranks(
            {v: (ranks[v], *sorted(ranks[u] for u in graph.pred[v])) for v in graph}
        )
        if refined == ranks:
            break
        ranks = refined
    return ranks


def _eigenvector(graph):
    scores = dict.fromkeys(graph, 0.0)
    for nodes in nx.strongly_connected_components(graph):
        if len(nodes) > 1:
            part = graph.subgraph(nodes)
            vector = nx.eigenvector_centrality(part, max_iter=100_000, tol=1e-14)
            top = max(vector, key=vector.get)
            value = sum(vector[u] for u in part.pred[top]) / vector[top]
            scores.update({v: value * score / vector[top] for v, score in vector.items()})
    return scores


CENTRALITIES = {
    "betweenness": nx.betweenness_centrality,
    "closeness": nx.closeness_centrality,
    "pagerank": lambda graph: nx.pagerank(graph, tol=1e-14, max_iter=10_000),
    "eigenvector": _eigenvector,
    "core": nx.core_number,
}


def label_ranks(graph, labeling):
    if labeling in ("wl", "degree"):
        return wl_ranks(graph, None if labeling == "wl" else 0)
    scores = CENTRALITIES[labeling](graph)
    # The odd offset keeps round numbers away from the edges of the rounding intervals.
    return dense_ranks({v: -round(score + 1.234e-9, 8) for v, score in scores.items()})


def neighborhood(graph, root, k):
    """The hops to `root` from all nodes within the first radius that holds `k` of them."""
    hops = {}
    for hop, layer in enumerate(nx.bfs_layers(graph.reverse(copy=False), root)):
        hops.update(dict.fromkeys(layer, hop))
        if len(hops) >= k:
            break
    return hops


def check_field(field, graph, k, ranks, relabel=None):
    """Assert that `field` is one of the orders that the method allows, and return its colors."""
    nodes = [v for v in field if v >= 0]
    hops = neighborhood(graph, field[0], k)
    assert field == nodes + [-1] * (k - len(nodes))
    assert len(set(nodes)) == len(nodes) == min(k, len(hops))
    if relabel:
        ranks = relabel(graph.subgraph(hops))
    colors = [(hops[v], ranks[v]) for v in nodes]
    assert sorted(colors) == sorted((hop, ranks[v]) for v, hop in hops.items())[:k]
    if relabel:
        ranks = relabel(graph.subgraph(nodes))
        colors = [(hops[v], ranks[v]) for v in nodes]
    assert colors == sorted(colors)
    return colors
