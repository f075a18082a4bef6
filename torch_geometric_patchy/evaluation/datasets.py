"""Generated graphs, for trying things without a download."""

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected


def generated_dataset(num_graphs: int = 240, seed: int = 0) -> list[Data]:
    """Molecule-like graphs: two rings on a tree, with three atom types and two bond types.

    The class says whether the rings have five atoms or six. The types, and the numbers of nodes and
    edges, have the same distribution in both classes.
    """
    rng = np.random.default_rng(seed)
    graphs = []
    for i in range(num_graphs):
        ring = 5 + i % 2
        graph = nx.disjoint_union(nx.cycle_graph(ring), nx.cycle_graph(ring))
        graph.add_edge(0, ring)
        for node in range(2 * ring, rng.integers(14, 22)):
            graph.add_edge(node, rng.choice([v for v, degree in graph.degree if degree < 4]))
        x = torch.eye(3)[rng.choice(3, len(graph), p=[0.7, 0.2, 0.1])]
        bonds = torch.eye(2)[rng.choice(2, len(graph.edges), p=[0.8, 0.2])]
        edge_index, edge_attr = to_undirected(torch.tensor(np.array(graph.edges)).t(), bonds)
        graphs.append(Data(x, edge_index, edge_attr, y=torch.tensor([i % 2])))
    return graphs
