"""The public data sets, in the folder that `PATCHY_DATA` names (see docs/contributing.md)."""

import os
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.datasets import ZINC, HeterophilousGraphDataset, Planetoid, TUDataset
from torch_geometric.utils import to_undirected

ROOT = Path(os.environ.get("PATCHY_DATA", "data"))


def tu(name: str) -> TUDataset:
    return TUDataset(str(ROOT / "tu"), name)


def zinc(split: str) -> ZINC:
    return ZINC(str(ROOT / "ZINC"), subset=True, split=split)


def cora() -> Data:
    return Planetoid(str(ROOT / "planetoid"), "Cora")[0]


def heterophilous(name: str) -> Data:
    return HeterophilousGraphDataset(str(ROOT / "heterophilous"), name)[0]


def sample(name: str, count: int) -> list[Data]:
    dataset = tu(name)
    return [dataset[int(i)] for i in np.random.default_rng(0).permutation(len(dataset))[:count]]


def network(name: str) -> Data:
    pairs = np.loadtxt(ROOT / "graphs" / f"{name}.txt", dtype=np.int64)
    ids, edges = np.unique(pairs, return_inverse=True)
    edge_index = torch.from_numpy(edges.reshape(-1, 2).T.copy())
    return Data(
        edge_index=edge_index if name == "wiki-Vote" else to_undirected(edge_index),
        num_nodes=len(ids),
    )
