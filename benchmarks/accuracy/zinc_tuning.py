"""The same search for every model, on ZINC's validation set at 100,000 parameters."""

from typing import Any

from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.results import markdown_table

from .common import chosen, run
from .leaderboard import ON_MOLECULES, zinc

CHANGES: dict[str, dict[str, Any]] = {
    "the default recipe": {},
    "4 blocks": {"num_layers": 4},
    "10 blocks": {"num_layers": 10},
    "half the rate": {"lr": 0.005},
    "twice the rate": {"lr": 0.02},
    "batch norm": {"norm": "batch"},
    "post_norm blocks, batch norm": {"block": "post_norm", "norm": "batch"},
    "a head with a hidden layer": {"head": "mlp"},
}


def errors_of(model: str) -> list[str]:
    models = {label: named_model(model, **changes) for label, changes in CHANGES.items()}
    found = run(
        f"zinc_tuning/{model}", zinc, models, parameters=100_000, epochs=10, score_test=False
    )
    return [f"{scores['mean']:.3f}" for scores in found["results"].values()]


if __name__ == "__main__":
    columns = {model: errors_of(model) for model in chosen(ON_MOLECULES)}
    print(markdown_table({"validation MAE": list(CHANGES), **columns}))
