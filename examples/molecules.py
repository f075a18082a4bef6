"""Your own graphs, with integer atom and bond features as in OGB. The data is generated.

There are two binary tasks with missing labels, scored by ROC-AUC on a fixed split. As in a scaffold
split, the test molecules have a ring size that training never shows.
"""

import argparse

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from torch_geometric_patchy import PatchyNet, compare
from torch_geometric_patchy.evaluation import format_table
from torch_geometric_patchy.nn import CategoricalEncoder

CARBON, OXYGEN, DOUBLE = 0, 2, 1
rng = np.random.default_rng(0)


def molecule(ring_size: int) -> Data:
    graph = nx.cycle_graph(ring_size)
    for atom in range(ring_size, 14):
        graph.add_edge(atom, rng.integers(atom))
    element = rng.choice(3, 14, p=[0.7, 0.15, 0.15])
    bonds, order = np.array(graph.edges), rng.choice(2, 14, p=[0.75, 0.25])
    has_carbonyl = any({*element[b]} == {CARBON, OXYGEN} for b in bonds[order == DOUBLE])
    y = torch.tensor([[has_carbonyl, OXYGEN in element[:ring_size]]], dtype=torch.float)
    y[0, rng.random(2) < 0.2] = torch.nan
    edge_index, edge_attr = to_undirected(torch.tensor(bonds).t(), torch.tensor(order).view(-1, 1))
    x = torch.tensor(np.stack([element, [graph.degree[atom] for atom in range(14)]], axis=1))
    return Data(x=x, edge_index=edge_index, edge_attr=edge_attr, y=y)


def my_model(in_channels: int, out_channels: int) -> PatchyNet:
    atoms, bonds = CategoricalEncoder([3, 14], 32), CategoricalEncoder([2], 2)
    return PatchyNet(
        32, 32, 2, out_channels, edge_dim=2, node_encoder=atoms, edge_encoder=bonds, pool="max"
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=20)
args = parser.parse_args()

molecules = [molecule(size) for size in [4, 5, 6] * 200 + [7] * 200]
split = {"train": range(500), "valid": range(500, 600), "test": range(600, 800)}
models = {"mine": my_model, "patchy": "patchy", "gcn": "gcn", "gin": "gin"}
print(
    format_table(
        compare(molecules, models, splits=split, metric="roc_auc", epochs=args.epochs, jobs=1)
    )
)
