"""Train `RoleNet` on the 12,000 molecules of ZINC's subset, and print the validation MAE.

This is the network that `fit` builds for ZINC, in a plain PyG loop. The data is from Irwin et al.
(2012), Gómez-Bombarelli et al. (2018) and Dwivedi et al. (2020).
"""

import argparse
import time

import torch
from torch_geometric.data import Batch
from torch_geometric.datasets import ZINC
from torch_geometric.loader import DataLoader

from torch_geometric_patchy import PatchySAN, RoleNet
from torch_geometric_patchy.training import Muon

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--root", default="data/ZINC")
parser.add_argument("--epochs", type=int, default=60)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

start = time.perf_counter()
torch.manual_seed(args.seed)
transform = PatchySAN(k=24, roles=True)
train, validation = (
    list(transform.transform_dataset(ZINC(args.root, subset=True, split=split)))
    for split in ("train", "val")
)
loader = DataLoader(train, batch_size=128, shuffle=True, drop_last=True)
held_out = Batch.from_data_list(validation)

model = RoleNet(
    in_channels=64,
    hidden_channels=64,
    num_layers=6,
    out_channels=1,
    node_encoder=torch.nn.Embedding(28, 64),
    edge_encoder=torch.nn.Embedding(4, 8),
    pool=["sum", "mean"],
    norm="layer",
    block="pre_norm",
    skip=True,
    head="additive",
    role_channels=20,
)
optimizer = Muon(model, lr=0.01, weight_decay=0.05)
schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, args.epochs * len(loader))


def errors(batch: Batch) -> torch.Tensor:
    out = model(batch.x, batch.edge_index, batch.patches, batch.edge_attr, batch.batch)
    return (out.squeeze(1) - batch.y).abs()


for epoch in range(args.epochs):
    model.train()
    for batch in loader:
        model.zero_grad()
        errors(batch).mean().backward()
        optimizer.step()
        schedule.step()
    model.eval()
    with torch.no_grad():
        error, seconds = errors(held_out), time.perf_counter() - start
    scores = f"median error {error.median():.4f}, MAE {error.mean():.4f}"
    print(f"Epoch {epoch + 1}, {seconds:.0f} s, validation: {scores}", flush=True)
