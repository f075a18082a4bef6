"""PATCHY-SAN written plainly on networkx, to check the kernels against."""

import math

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


def tie_groups(field, graph, k, ranks):
    """For each slot of `field`, the nodes whose mean it holds when ties are shared."""
    hops = neighborhood(graph, field[0], k)
    groups = [{u for u in hops if (hops[u], ranks[u]) == (hops[v], ranks[v])} for v in field]
    return [
        sorted(group) if group <= set(field) or hops[v] == 1 else []
        for v, group in zip(field, groups, strict=True)
    ]


def _size_class(count):
    return count if count <= 4 else min(15, 2 + math.ceil(math.log2(count)))


def role_codes(graph, root, k):
    """The role of each node in the field of `root`, as docs/roles.md defines it."""

    def is_hub(v):
        return graph.in_degree(v) > min(k - 1, 63)

    layers = []
    for layer in nx.bfs_layers(graph.reverse(copy=False), root):
        passes_a_hub = any(is_hub(v) for earlier in layers for v in earlier)
        if len(layers) > 1 and (passes_a_hub or sum(map(len, layers)) + len(layer) > k):
            break
        layers.append(layer)
    hops = {v: hop for hop, layer in enumerate(layers) for v in layer}
    upward = nx.DiGraph((u, v) for u, v in graph.subgraph(hops).edges if hops[u] == hops[v] + 1)
    upward.add_node(root)
    lines = {v: {v} | nx.descendants(upward, v) for v in hops}
    branches = {v: {u for u in lines[v] if hops[u] == 1} for v in hops}
    peers = {
        v: [u for u in graph.pred[v] if hops.get(u) == hops[v] and not is_hub(v) | is_hub(root)]
        for v in hops
    }
    rings = {v: set() for v in hops}
    for v, hop in hops.items():
        closed = [
            (lines[u] | lines[v], 2 * hop + 1) for u in peers[v] if not branches[u] & branches[v]
        ]
        if hop > 1 and not set.intersection(*(branches[parent] for parent in upward.succ[v])):
            closed.append((lines[v], 2 * hop))
        for nodes, size in closed:
            for u in nodes:
                rings[u].add(min(size, 12))
    return {
        v: min(hop, 15)
        | min(max(upward.out_degree(v) - 1, 0), 3) << 4
        | _size_class(len(peers[v])) << 6
        | (hop == 1) * _size_class(graph.in_degree(v)) << 10
        | (hop <= 1) * _size_class(graph.in_degree(root)) << 14
        | graph.has_edge(root, v) << 18
        | is_hub(v) << 19
        | sum(1 << 17 + size for size in rings[v])
        for v, hop in hops.items()
        if hop <= math.isqrt(k)
    }
