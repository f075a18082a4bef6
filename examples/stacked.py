"""A model of your own that mixes PatchyConv with GCNConv, beside the built-in ones."""

import argparse

import torch
from torch_geometric.datasets import TUDataset
from torch_geometric.nn import GCNConv, global_add_pool

from torch_geometric_patchy import PatchyConv, compare
from torch_geometric_patchy.evaluation import format_table


class Mixed(torch.nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv1 = PatchyConv(in_channels, 32, k=10)
        self.conv2 = GCNConv(32, 32)
        self.conv3 = PatchyConv(32, 32, k=10)
        self.lin = torch.nn.Linear(32, out_channels)

    def forward(
        self, x: torch.Tensor, edge_index: torch.Tensor, patches: dict, batch: torch.Tensor
    ) -> torch.Tensor:
        x = self.conv1(x, edge_index, patches).relu()
        x = self.conv2(x, edge_index).relu()
        x = self.conv3(x, edge_index, patches).relu()
        return self.lin(global_add_pool(x, batch))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--name", default="MUTAG")
parser.add_argument("--root", default="data")
parser.add_argument("--epochs", type=int, default=60)
parser.add_argument("--jobs", type=int)
args = parser.parse_args()

models = {"mixed": Mixed, "patchy": "patchy", "gcn": "gcn"}
results = compare(
    TUDataset(args.root, args.name), models, folds=5, epochs=args.epochs, jobs=args.jobs
)
print(format_table(results))
