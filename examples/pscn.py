"""The paper's network on a TU data set."""

import argparse

import torch
from torch.nn import functional as F
from torch_geometric.datasets import TUDataset
from torch_geometric.loader import DataLoader

from torch_geometric_patchy import PSCN, PatchySAN

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--name", default="MUTAG")
parser.add_argument("--root", default="data")
parser.add_argument("--epochs", type=int, default=60)
args = parser.parse_args()

torch.manual_seed(0)
dataset = TUDataset(args.root, args.name).shuffle()
cut = len(dataset) * 8 // 10
width = round(sum(data.num_nodes for data in dataset[:cut]) / cut)
dataset = PatchySAN(k=10, width=width, edges=True, use_attributes=True).transform_dataset(dataset)

model = PSCN(dataset.num_features, dataset.num_classes, width, edge_dim=dataset.num_edge_features)
optimizer = torch.optim.RMSprop(model.parameters(), lr=1e-3, alpha=0.9)
for _ in range(args.epochs):
    for data in DataLoader(dataset[:cut], batch_size=32, shuffle=True):
        optimizer.zero_grad()
        out = model(data.x, data.edge_index, data.patches, data.edge_attr)
        F.cross_entropy(out, data.y).backward()
        optimizer.step()

model.eval()
(data,) = DataLoader(dataset[cut:], batch_size=len(dataset))
predicted = model(data.x, data.edge_index, data.patches, data.edge_attr).argmax(1)
print(f"Test accuracy: {(predicted == data.y).float().mean():.3f}")
