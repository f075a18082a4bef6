"""Node classification on Cora. With wide features and few labels, slots share their weights."""

import argparse

import torch
from torch.nn import functional as F
from torch_geometric.datasets import Planetoid
from torch_geometric.transforms import Compose, NormalizeFeatures

from torch_geometric_patchy import PatchyConv, PatchySAN

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--root", default="data")
parser.add_argument("--epochs", type=int, default=100)
args = parser.parse_args()

torch.manual_seed(0)
dataset = Planetoid(args.root, "Cora", transform=Compose([NormalizeFeatures(), PatchySAN(k=10)]))
data = dataset[0]
options = {"num_bases": 1, "neighbors": True, "normalize": True}
first = PatchyConv(dataset.num_features, 32, **options)
second = PatchyConv(32, dataset.num_classes, **options)
optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], 0.01, weight_decay=5e-4)


def predict(training: bool) -> torch.Tensor:
    x = first(data.x, data.edge_index, data.patches).relu()
    return second(F.dropout(x, 0.5, training), data.edge_index, data.patches)


scores = []
for _ in range(args.epochs):
    optimizer.zero_grad()
    F.cross_entropy(predict(True)[data.train_mask], data.y[data.train_mask]).backward()
    optimizer.step()
    with torch.no_grad():
        correct = (predict(False).argmax(1) == data.y).float()
    scores.append((correct[data.val_mask].mean(), correct[data.test_mask].mean()))
validation, test = max(scores, key=lambda pair: pair[0])
print(f"Validation accuracy: {validation:.3f}, test accuracy: {test:.3f}")
