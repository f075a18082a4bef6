"""A model small enough to read: one `PatchyConv`, a mean over the nodes, and a linear map."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import global_mean_pool

from ..arguments import check_integer
from ..nn import PatchyConv
from ..patches import Patches
from ..training.candidate import Candidate, prepared_graphs
from ..training.context import Context
from ..training.loop import train
from ..training.plan import make_plan
from ..training.seeding import seeded
from ..transform import PatchySAN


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
    filters = check_integer("filters", filters, 1)
    plan = make_plan(dataset, None, 10, None, None, k, 50, 64, seed, "cpu", score_test=False)

    def build(context: Context) -> _OneLayer:
        return _OneLayer(filters, context.out_channels, k, not context.on_nodes)

    recipe, setting = (
        Candidate(build, transform=lambda _: PatchySAN(k)),
        {"lr": 0.01, "weight_decay": 1.0},
    )
    with seeded(seed):
        setup = recipe.setup_for(plan.problem, plan.splits[0], plan.contexts[0], setting)
        graphs = prepared_graphs(plan.problem, setup)
        scores = train(setup, graphs, plan.splits[0], plan.budget)
    return setup.model.conv, list(graphs), scores.validation  # type: ignore[return-value]
