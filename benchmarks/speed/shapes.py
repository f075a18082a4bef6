"""The transform on large generated graphs: time, memory and limits."""

import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import torch
from matplotlib import pyplot
from torch_geometric.data import Data

from torch_geometric_patchy import PatchySAN
from torch_geometric_patchy.fields.solver import pieces
from torch_geometric_patchy.viz.canvas import save

from .memory import in_new_process, peak_megabytes, status_bytes
from .timing import seconds, show

Edges = np.ndarray
PLOT = Path(__file__).parents[2] / "docs" / "scaling.svg"


def _edges(graph: igraph.Graph) -> Edges:
    return np.array(graph.get_edgelist())


def _tree(parent: Callable[[np.ndarray], np.ndarray], n: int) -> Edges:
    return np.stack([np.arange(1, n), parent(np.arange(1, n))], axis=1)


def _copies(part: nx.Graph, n: int) -> Edges:
    return (
        np.array(part.edges) + np.arange(0, n - len(part) + 1, len(part))[:, None, None]
    ).reshape(-1, 2)


def _on_hub(part: nx.Graph, n: int) -> Edges:
    spokes = [(n - 1, v) for v in range(0, n - len(part), len(part))]
    return np.concatenate([_copies(part, n - 1), spokes])


def _on_ring(part: nx.Graph, n: int) -> Edges:
    ring = np.arange(0, n - len(part) + 1, len(part))
    return np.concatenate([_copies(part, n), np.stack([ring, np.roll(ring, 1)], axis=1)])


def _lattice(n: int, circular: bool) -> Edges:
    return _edges(igraph.Graph.Lattice([round(n**0.5)] * 2, circular=circular))


WITHOUT_SEARCH: dict[str, Callable[[int], Edges]] = {
    "star": partial(_tree, np.zeros_like),
    "path": partial(_tree, lambda v: v - 1),
    "binary tree": partial(_tree, lambda v: (v - 1) // 2),
    "caterpillar": partial(_tree, lambda v: (v - 1) // 4 * 4),
    "preferential attachment": lambda n: _edges(igraph.Graph.Barabasi(n, 3)),
    "two hubs": lambda n: _edges(igraph.Graph.Full_Bipartite(2, n - 2)),
    "separate triangles": partial(_copies, nx.cycle_graph(3)),
    "hexagons on a hub": partial(_on_hub, nx.cycle_graph(6)),
    "random": lambda n: np.random.default_rng(0).integers(n, size=(3 * n, 2)),
}
WITH_SEARCH: dict[str, Callable[[int], Edges]] = {
    "grid": partial(_lattice, circular=False),
    "torus": partial(_lattice, circular=True),
    "ring with two leaves on each node": partial(_on_ring, nx.star_graph(2)),
    "ring with a hexagon on each node": partial(_on_ring, nx.cycle_graph(6)),
    "separate hexagons": partial(_copies, nx.cycle_graph(6)),
}


def shuffled(edges: Edges) -> Data:
    rng, size = np.random.default_rng(0), int(edges.max()) + 1
    both_ways = rng.permutation(np.concatenate([edges, edges[:, ::-1]]))
    return Data(
        edge_index=torch.from_numpy(rng.permutation(size)[both_ways].T.copy()), num_nodes=size
    )


def _peak_memory(edges: Edges, options: dict[str, bool]) -> float:
    data, transform = (
        Data(edge_index=torch.from_numpy(edges), num_nodes=int(edges.max()) + 1),
        PatchySAN(**options),
    )
    return peak_megabytes(partial(transform, data))


def scaling() -> None:
    sizes, transform = [1_000, 10_000, 100_000, 1_000_000], PatchySAN()
    _, ax = pyplot.subplots(figsize=(7.5, 4), layout="constrained")
    rows = []
    for (name, make), marker in zip(WITHOUT_SEARCH.items(), "os^vDP*Xh", strict=True):
        graphs = [shuffled(make(size)) for size in sizes]
        times = [seconds(partial(transform, graph)) for graph in graphs]
        memory = [
            in_new_process(_peak_memory, graph.edge_index.numpy(), {}) for graph in graphs[2:]
        ]
        ax.loglog(sizes, times, marker=marker, label=name, linewidth=1)
        rows.append(
            {
                "shape": name,
                "100k nodes (s)": f"{times[2]:.3f}",
                "1M nodes (s)": f"{times[3]:.2f}",
                "worst factor per 10x": f"{max(np.divide(times[1:], times[:-1])):.1f}",
                "100k (MB)": f"{memory[0]:.0f}",
                "1M (MB)": f"{memory[1]:.0f}",
            }
        )
    show("Randomly numbered graphs that need no search", rows)
    with_edges = in_new_process(_peak_memory, graphs[3].edge_index.numpy(), {"edges": True})
    print(f"\nThe random graph of 1M nodes and 3M edges with edges=True: {with_edges:.0f} MB")
    ax.loglog(sizes, np.array(sizes) * 1e-7, "k:", label="linear")
    ax.set(xlabel="nodes", ylabel="seconds", title="PatchySAN(k=10), one thread")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    save(ax.figure, PLOT)


def search() -> None:
    rows = []
    for name, make in WITH_SEARCH.items():
        row = {"shape": name}
        for size in (30_000, 300_000):
            data = shuffled(make(size))
            row[f"{size // 1000}k nodes (s)"] = f"{seconds(partial(PatchySAN(), data), 1):.2f}"
            row[f"BLISS alone, {size // 1000}k (s)"] = ""
            if name in ("grid", "torus"):
                edges = data.edge_index.t().numpy()
                graph = igraph.Graph(data.num_nodes, edges[edges[:, 0] < edges[:, 1]])
                row[f"BLISS alone, {size // 1000}k (s)"] = (
                    f"{seconds(graph.canonical_permutation, 1):.2f}"
                )
        rows.append(row)
    show("Randomly numbered graphs that need a search", rows)


def _past_the_limit() -> str:
    data = shuffled(_lattice(1_000_000, circular=True))
    resource.setrlimit(resource.RLIMIT_AS, (status_bytes("VmSize") + 10**9, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CPU, (60, resource.RLIM_INFINITY))
    exact, start = PatchySAN(), time.perf_counter()
    try:
        exact(data)
    except ValueError:
        refused = time.perf_counter() - start
        inexact = seconds(partial(PatchySAN(exact=False), data), 1)
        return f"refused after {refused:.1f} s; exact=False takes {inexact:.1f} s"
    return "not refused"


def limit() -> None:
    print(f"\nA torus of 1M nodes, capped at 1 GB and 60 s: {in_new_process(_past_the_limit)}")


def many_calls() -> None:
    """Small graphs, a part of which keep the solver and its table busy."""
    graphs = [shuffled(np.array(nx.gnm_random_graph(8, 10, seed).edges)) for seed in range(9_500)]
    graphs += [
        shuffled(np.array(nx.random_regular_graph(3, 12, seed).edges)) for seed in range(500)
    ]
    transform, resident = PatchySAN(edges=True), []
    for _ in range(100):
        for graph in graphs:
            transform(graph)
        pieces._remembered.cache_clear()
        resident.append(status_bytes("VmRSS") / 1e6)
    print(f"\nMemory grew by {resident[-1] - resident[9]:.1f} MB from call 100,000 to 1,000,000")
