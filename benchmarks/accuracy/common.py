import json
from pathlib import Path
from typing import Any

from torch_geometric.data import Dataset

from torch_geometric_patchy import compare
from torch_geometric_patchy.evaluation.results import Results, deviation, markdown_table, write_json

from ..data import ROOT, tu

RESULTS = Path(__file__).parents[2] / "results"
MODELS = ["patchy", "gcn", "cheb", "gin", "mlp", "wl-svm"]


def run(name: str, dataset: Any, models: Any, **options: Any) -> Results:
    """`compare`, unless `results/NAME.json` is there already. An interrupted run resumes."""
    file = RESULTS / f"{name}.json"
    if not file.exists():
        write_json(
            compare(
                dataset, models, resume=RESULTS / "unfinished.folds", keep_runs=False, **options
            ),
            file,
        )
    return json.loads(file.read_text())


def fixed_splits(name: str) -> list[dict[str, Any]]:
    return json.loads((ROOT / "splits" / f"{name}.json").read_text())


def design_data(name: str) -> Dataset:
    """What the first fixed split leaves for choosing models. Its test graphs are not in it."""
    (inner,) = fixed_splits(name)[0]["model_selection"]
    return tu(name)[inner["train"] + inner["validation"]]


def percent(scores: dict[str, Any]) -> str:
    return f"{100 * scores['mean']:.1f} ± {100 * deviation(scores):.1f}"


def gap(difference: dict[str, Any]) -> str:
    return f"{100 * difference['mean']:+.1f} ± {100 * difference['stderr']:.1f}"


def print_tables(found: dict[str, dict[str, Any]]) -> None:
    """The scores of `MODELS` on each data set, and how far "patchy" is from each."""
    scores = {
        model: [percent(r[model]) if model in r else "" for r in found.values()] for model in MODELS
    }
    print(markdown_table({"data set": list(found), **scores}), end="\n\n")
    gaps = {
        f"minus {model}": [
            gap(r["patchy"]["differences"][model]) if model in r else "" for r in found.values()
        ]
        for model in MODELS[1:]
    }
    print(markdown_table({"data set": list(found), **gaps}))
