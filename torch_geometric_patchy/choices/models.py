"""The names of the models. An entry of `BASELINES` is all that a new layer of PyG's needs."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple


class Layer(NamedTuple):
    """`build(nn, in_channels, out_channels, edge_dim)` gets `torch_geometric.nn` as `nn`.

    A few of its layers are replaced by faster ones there; see `training/baselines.py`.
    """

    build: Callable[[Any, int, int, int | None], Any]
    reads_edge_features: bool = False
    needs_walks: bool = False


def _gin(nn: Any, in_channels: int, out_channels: int, edge_dim: int | None) -> Any:
    from torch.nn import ReLU, Sequential

    mlp = Sequential(
        nn.Linear(in_channels, in_channels),
        nn.BatchNorm(in_channels, allow_single_element=True),
        ReLU(),
        nn.Linear(in_channels, out_channels),
    )
    return nn.GINEConv(mlp, edge_dim=edge_dim) if edge_dim else nn.GINConv(mlp)


def _gat(nn: Any, in_channels: int, out_channels: int, edge_dim: int | None) -> Any:
    heads = math.gcd(out_channels, 4)
    return nn.GATConv(in_channels, out_channels // heads, heads, edge_dim=edge_dim)


BASELINES = {
    "gcn": Layer(lambda nn, width, out, _: nn.GCNConv(width, out)),
    "cheb": Layer(lambda nn, width, out, _: nn.ChebConv(width, out, K=3)),
    "gin": Layer(_gin, reads_edge_features=True),
    "mlp": Layer(lambda nn, width, out, _: nn.Linear(width, out)),
    "gine-rwse": Layer(_gin, reads_edge_features=True, needs_walks=True),
    "sage": Layer(lambda nn, width, out, _: nn.SAGEConv(width, out)),
    "gat": Layer(_gat, reads_edge_features=True),
}

DEFAULT_MODELS = ("role", "pscn", "patchy", "gcn", "cheb", "gin", "mlp")
NETWORKS = ("role", "pscn", "patchy", *BASELINES)
MODELS = (*NETWORKS, "wl-svm", "field-logreg")
NEED_GRAPHS = ("pscn", "wl-svm", *(name for name, each in BASELINES.items() if each.needs_walks))
