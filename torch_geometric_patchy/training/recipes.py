"""The default settings of the stacked networks, and which of them a data set gets.

docs/results.md says how they were chosen.
"""

from typing import Any, NamedTuple

from .context import Context

Setting = dict[str, Any]

_FEW_GRAPHS, _MANY_GRAPHS, _SPARSE_DEGREE, _HOMOPHILOUS = 500, 5000, 3, 0.4


class Recipe(NamedTuple):
    """All layers share `network`, and the changes to it in `grid`. `own` adds to it by model."""

    network: Setting
    grid: list[Setting]
    own: dict[str, Setting]
    epochs: int
    batch_size: int = 64


_MUON = {"optimizer": "muon", "lr": 0.01, "weight_decay": 0.05}
_PATCHY = {"neighbors": True, "normalize": True, "root_weight": True, "slot_dropout": 0.15}
# The other layers tell the root from its neighbors already, and `gin` validates better without.
_SKIP = {name: {"skip": True} for name in ("role", "gcn", "gat")}

GRAPHS = Recipe(
    {"hidden_channels": 32, "num_layers": 3, "dropout": 0.1, "l2": 2.0},
    [
        {},
        {"hidden_channels": 64, "l2": 2.0},
        {"num_layers": 2, "dropout": 0.3, "l2": 8.0},
        {"num_layers": 5, "l2": 2.0},
    ],
    # Weights by slot need a heavier penalty. The other layers validate better with the lighter one.
    {**_SKIP, "patchy": {"l2": 8.0, **_PATCHY}},
    epochs=30,
)
# For graphs that are as sparse as molecules, but whose features are floats.
SPARSE_GRAPHS = Recipe(
    {"hidden_channels": 32, "num_layers": 3, "block": "post_norm", "dropout": 0.1, **_MUON},
    [{}, {"hidden_channels": 64}, {"num_layers": 2, "dropout": 0.3}, {"num_layers": 5}],
    {**_SKIP, "patchy": _PATCHY},
    epochs=30,
)
# For graphs whose nodes have integer codes.
MOLECULES = Recipe(
    {
        "hidden_channels": 64,
        "num_layers": 4,
        "block": "post_norm",
        "head": "linear",
        "pool": ["sum", "mean", "max"],
        "dropout": 0.0,
        **_MUON,
    },
    [{}, {"dropout": 0.2}, {"num_layers": 2}, {"hidden_channels": 128}],
    {**_SKIP, "patchy": _PATCHY},
    epochs=60,
)
MANY_MOLECULES = Recipe(
    {
        "hidden_channels": 64,
        "num_layers": 6,
        "block": "pre_norm",
        "norm": "layer",
        "head": "additive",
        "pool": ["sum", "mean"],
        "dropout": 0.0,
        **_MUON,
        "schedule": "linear",
    },
    [{}, {"dropout": 0.1}, {"num_layers": 3}, {"hidden_channels": 128}],
    {
        **_SKIP,
        "role": {"skip": True, "role_channels": 20},
        "patchy": {**_PATCHY, "slot_dropout": 0.0},
    },
    epochs=60,
    batch_size=128,
)
# A class is seldom a sum of parts.
MANY_MOLECULES_FOR_CLASSES = MANY_MOLECULES._replace(
    network={
        **MANY_MOLECULES.network,
        "num_layers": 4,
        "head": "mlp",
        "pool": ["sum", "mean", "max"],
        "dropout": 0.1,
        "schedule": "cosine",
    },
    grid=[{}, {"dropout": 0.3}, {"head": "wide"}, {"hidden_channels": 128}],
    epochs=30,
)

NODES = Recipe(
    {"hidden_channels": 64, "num_layers": 2, "norm": None, "residual": False, "l2": 3.0},
    [{}, {"l2": 1.0}, {"l2": 6.0}, {"l2": 0.1, "dropout": 0.5, "residual": True}],
    {"patchy": {"neighbors": True, "normalize": True, "slot_dropout": 0.6}},
    epochs=100,
)
# Where neighbors do not share their labels, smoothing is not enough.
UNLIKE_NODES = Recipe(
    {
        "hidden_channels": 32,
        "num_layers": 2,
        "passes": 4,
        "block": "pre_norm",
        "norm": "layer",
        "dropout": 0.25,
        **_MUON,
    },
    [{}, {"passes": 1}, {"passes": 8}, {"hidden_channels": 64, "dropout": 0.5}],
    {**_SKIP, "patchy": _PATCHY},
    epochs=200,
)


def recipe_for(context: Context) -> Recipe:
    if context.on_nodes:
        is_unlike = context.homophily is not None and context.homophily < _HOMOPHILOUS
        return UNLIKE_NODES if is_unlike else NODES
    if not context.node_categories:
        if context.num_graphs < _FEW_GRAPHS:
            return GRAPHS._replace(epochs=60)
        is_sparse = context.mean_degree < _SPARSE_DEGREE and not context.degree_features
        return SPARSE_GRAPHS if is_sparse else GRAPHS
    if context.num_graphs < _MANY_GRAPHS:
        return MOLECULES
    if context.task == "regression":
        return MANY_MOLECULES
    return MANY_MOLECULES_FOR_CLASSES
