"""What each option changes, by cross-validation inside the design data."""

from dataclasses import replace
from functools import partial
from typing import Any

from torch_geometric_patchy.evaluation import Candidate
from torch_geometric_patchy.evaluation.results import markdown_table
from torch_geometric_patchy.training.networks import named_network

from .common import chosen, design_data, run

FOLDS = {"NCI1": 3, "PROTEINS": 4, "IMDB-BINARY": 4}
BASELINE_PENALTIES = [{}, {"l2": 8.0}, {"l2": None}]
CHANGES = {
    "patchy": [
        {},
        {"l2": 2.0},
        {"l2": None},
        {"normalize": False},
        {"neighbors": False},
        {"root_weight": False},
        {"slot_dropout": 0.0},
        {"attention": True},
        {"num_hops": 3},
        {"num_bases": 4},
        {"edge_dim": 0},
        {"use_attributes": True},
        {"scope": "field"},
        {"use_attributes": True, "scope": "field"},
        {"k": 5},
        {"k": 16},
        {"num_layers": 5},
        {"residual": False},
        {"norm": "layer"},
    ],
    **dict.fromkeys(["gcn", "cheb", "gin", "mlp"], BASELINE_PENALTIES),
}
SHARED: dict[str, dict[str, Any]] = {"patchy": {"ties": "ordered"}, "gcn": {"skip": False}}


def changed(model: str, change: dict[str, Any]) -> Candidate:
    """The first recipe for graphs on all data, since the others have no `l2` to change."""
    return replace(named_network(model, **SHARED.get(model, {}), **change), grid_for=None)


if __name__ == "__main__":
    models = {
        ", ".join([model, *(f"{key}={value!r}" for key, value in change.items())]): changed(
            model, change
        )
        for model, changes in CHANGES.items()
        for change in changes
    }
    columns = {"model": list(models)}
    for name in chosen(FOLDS):
        results = run(f"options/{name}", partial(design_data, name), models, folds=FOLDS[name])[
            "results"
        ]
        columns[name] = [f"{100 * scores['mean']:.1f}" for scores in results.values()]
    print(markdown_table(columns))
