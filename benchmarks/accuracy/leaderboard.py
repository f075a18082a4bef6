"""`role` and its baselines on the benchmarks that the field judges layers by."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.results import Results
from torch_geometric_patchy.io import read_dataset

from ..data import ROOT, cora, heterophilous
from .common import chosen, print_tables, run

ON_MOLECULES = ("role", "gine-rwse", "gcn", "cheb", "patchy")
ON_NODES = ("role", "sage", "gcn", "cheb", "patchy")
_SPLITS = 3
# What `zinc_tuning` finds for the baselines, where it gains more than 0.01.
_POST_NORM = {"block": "post_norm", "norm": "batch"}
_TUNED_ON_ZINC: dict[str, dict[str, Any]] = {
    "gcn": _POST_NORM,
    "cheb": _POST_NORM,
    "patchy": {"lr": 0.02},
}


class Row(NamedTuple):
    """All models get the `options` of `compare`, the `changes` to the recipe, and their `own`."""

    data: Callable[[], Any]
    models: Sequence[str]
    options: Mapping[str, Any]
    changes: Mapping[str, Any] = {}
    own: Mapping[str, Mapping[str, Any]] = {}


def zinc() -> Any:
    return read_dataset("ZINC", ROOT)


def _table(name: str) -> Callable[[], Any]:
    return partial(read_dataset, ROOT / "molecules" / f"{name}.csv")


def _first_splits(name: str) -> Any:
    graph = heterophilous(name)
    for key in ("train_mask", "val_mask", "test_mask"):
        graph[key] = graph[key][:, :_SPLITS]
    return graph


_SMALL_ZINC = Row(zinc, ("role",), {"parameters": 100_000, "epochs": 100, "repeats": 4})
_LARGE_ZINC = Row(
    zinc,
    ("role",),
    {"parameters": 500_000, "epochs": 220, "repeats": 2},
    {"num_layers": 8, "weight_decay": 0.03, "matmul_precision": "medium"},
    {"role": {"role_channels": 32}},
)
ROWS = {
    "ZINC": _SMALL_ZINC,
    "ZINC-baselines": _SMALL_ZINC._replace(
        models=ON_MOLECULES[1:], options={**_SMALL_ZINC.options, "repeats": 2}, own=_TUNED_ON_ZINC
    ),
    "ZINC-500k": _LARGE_ZINC,
    "ZINC-500k-baseline": _LARGE_ZINC._replace(
        models=("gine-rwse",), options={**_LARGE_ZINC.options, "repeats": 1}
    ),
    "Peptides-func": Row(
        _table("peptides-func"),
        ("role", "gcn"),
        {"metric": "average_precision", "epochs": 100},
        {"num_layers": 2, "block": "plain", "norm": "batch", "head": "wide"},
    ),
    "HIV": Row(
        _table("hiv"),
        ON_MOLECULES,
        {"parameters": 435_000, "epochs": 12, "repeats": 3},
        {"head": "wide"},
    ),
    "Lipophilicity": Row(
        _table("lipophilicity"), ON_MOLECULES, {"parameters": 81_000, "repeats": 5}
    ),
    "ESOL": Row(_table("esol"), ON_MOLECULES, {"parameters": 81_000, "repeats": 5}),
    "Minesweeper": Row(
        partial(_first_splits, "Minesweeper"),
        ON_NODES,
        {"metric": "roc_auc", "parameters": 14_000, "epochs": 400},
        {"passes": 16},
    ),
    "Tolokers": Row(
        partial(_first_splits, "Tolokers"),
        ON_NODES,
        {"metric": "roc_auc", "parameters": 28_000},
        {"num_layers": 4, "passes": 1, "norm": "batch"},
    ),
    "Cora": Row(cora, ON_NODES, {"repeats": 10}),
}


def results_of(name: str) -> Results:
    row = ROWS[name]
    models = {
        model: named_model(model, **{**row.changes, **row.own.get(model, {})})
        for model in row.models
    }
    return run(f"leaderboard/{name}", row.data, models, **row.options)


if __name__ == "__main__":
    print_tables({name: results_of(name) for name in chosen(ROWS)})
