"""The data sets that the command line can name."""

from pathlib import Path

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data, Dataset
from torch_geometric.datasets import Planetoid, TUDataset
from torch_geometric.utils import to_undirected

_PLANETOID = ("cora", "citeseer", "pubmed")


def load_dataset(name: str, root: str | Path, continuous: bool = False) -> Dataset:
    """A TU or Planetoid data set from under `root`, where PyG downloads it if it is missing.

    `continuous` keeps a TU data set's continuous attributes beside its labels.
    """
    folder = Path(root).expanduser() / name
    try:
        if name.lower() in _PLANETOID:
            return Planetoid(str(folder.parent), name)
        dataset = TUDataset(
            str(folder.parent), name, use_node_attr=continuous, use_edge_attr=continuous
        )
    except Exception as error:  # PyG passes on whatever its downloader or its parser raises.
        reason = f"{type(error).__name__}: {error}".splitlines()[0]
        if any((folder / "raw").glob("*")):
            raise OSError(f"Cannot read the data set in {folder} ({reason})") from error
        raise OSError(
            f"Found no files in {folder / 'raw'}, and could not download '{name}' ({reason})"
        ) from error
    # TUDataset counts graphs by their edges, and so loses those at the end that have none.
    longest = max(map(len, dataset.slices.values()))
    for key, bounds in dataset.slices.items():
        dataset.slices[key] = torch.cat([bounds, bounds[-1].repeat(longest - len(bounds))])
    return dataset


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
