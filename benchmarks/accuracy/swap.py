"""The usual two-layer GCN script on Cora, with nothing changed but the layer."""

import numpy as np
import torch
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv
from torch_geometric.transforms import NormalizeFeatures

from torch_geometric_patchy import RoleConv
from torch_geometric_patchy.evaluation.results import markdown_table

from ..data import cora

SEEDS = range(10)


def accuracy(layer: type, data: Data, input_dropout: float, seed: int) -> float:
    """On the test nodes, after the last epoch."""
    torch.manual_seed(seed)
    first, second = layer(data.num_features, 16), layer(16, 7)
    parameters = [*first.parameters(), *second.parameters()]
    optimizer = torch.optim.Adam(parameters, lr=0.01, weight_decay=5e-4)

    def predict(training: bool) -> torch.Tensor:
        x = first(functional.dropout(data.x, input_dropout, training), data.edge_index).relu()
        return second(functional.dropout(x, 0.5, training), data.edge_index)

    for _ in range(200):
        optimizer.zero_grad()
        functional.cross_entropy(predict(True)[data.train_mask], data.y[data.train_mask]).backward()
        optimizer.step()
    return 100 * (predict(False).argmax(1) == data.y)[data.test_mask].float().mean().item()


if __name__ == "__main__":
    scripts = {
        "as in PyG's introduction": (cora(), 0.0),
        "with normalized features and input dropout": (NormalizeFeatures()(cora()), 0.5),
    }
    columns = {"script": list(scripts)}
    for layer in (GCNConv, RoleConv):
        runs = [[accuracy(layer, *script, seed) for seed in SEEDS] for script in scripts.values()]
        columns[layer.__name__] = [f"{np.mean(r):.1f} ± {np.std(r, ddof=1):.1f}" for r in runs]
    print(markdown_table(columns))
