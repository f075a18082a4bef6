"""The default recipe and its baselines on the splits of Errica et al. (2020), and on Cora."""

import json
import sys

from torch_geometric.datasets import Planetoid

from torch_geometric_patchy.evaluation.results import markdown_table

from ..data import ROOT, tu
from .common import gap, percent, run

MODELS = ["patchy", "gcn", "cheb", "gin", "mlp", "wl-svm"]
NAMES = ["NCI1", "PROTEINS", "IMDB-BINARY", "IMDB-MULTI", "DD", "REDDIT-BINARY", "COLLAB", "Cora"]
# The largest data sets get fewer epochs, for every model alike.
EPOCHS = {"DD": 15, "REDDIT-BINARY": 15, "COLLAB": 10}


def _results(name: str) -> dict:
    if name == "Cora":
        return run("fixed/Cora", Planetoid(str(ROOT / "planetoid"), name), MODELS[:-1], repeats=5)[
            "results"
        ]
    splits = json.loads((ROOT / "splits" / f"{name}.json").read_text())
    return run(f"fixed/{name}", tu(name), MODELS, splits=splits, epochs=EPOCHS.get(name))["results"]


if __name__ == "__main__":
    found = {name: _results(name) for name in sys.argv[1:] or NAMES}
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
