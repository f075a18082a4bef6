"""A model small enough to read: one `PatchyConv`, a mean over the nodes, and a linear map."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import global_mean_pool

from ..arguments import check_integer
from ..nn import PatchyConv
from ..patches import Patches
from ..transform import PatchySAN
from .problem import read_problem, scaled_graphs
from .seeding import seeded
from .splits import make_splits
from .training import Budget, train


class _OneLayer(torch.nn.Module):
    def __init__(self, filters: int, out_channels: int, k: int, pools: bool) -> None:
        super().__init__()
        self.conv, self.pools = PatchyConv(-1, filters, k), pools
        self.head = torch.nn.Sequential(
            torch.nn.BatchNorm1d(filters), torch.nn.Linear(filters, out_channels)
        )

    def forward(self, x: Tensor, edge_index: Tensor, patches: Patches, batch: Tensor) -> Tensor:
        x = self.conv(x, edge_index, patches).relu()
        return self.head(global_mean_pool(x, batch) if self.pools else x)


def train_one_layer(
    dataset: Iterable[Data], filters: int, k: int, seed: int
) -> tuple[PatchyConv, list[Data], float]:
    """Return the trained layer, the graphs as it saw them, and its validation score."""
    problem = read_problem(dataset, None, None)
    task = problem.task
    split = make_splits(problem.targets, task.kind == "classification", 10, seed)[0]
    graphs = list(PatchySAN(k).transform_dataset(scaled_graphs(problem, split)))
    filters = check_integer("filters", filters, 1)
    budget = Budget(epochs=50, batch_size=64, device="cpu", score_test=False, optimistic=False)
    with seeded(seed):
        model = _OneLayer(filters, task.out_channels, k, not task.on_nodes)
        scores = train(model, graphs, split, task, budget, {"lr": 0.01, "weight_decay": 1.0})
    return model.conv, graphs, scores.validation
