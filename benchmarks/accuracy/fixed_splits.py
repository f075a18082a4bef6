"""The default recipe and its baselines on the splits of Errica et al. (2020), and on Cora."""

import sys

from torch_geometric.datasets import Planetoid

from ..data import ROOT, tu
from .common import MODELS, fixed_splits, print_tables, run

NAMES = ["NCI1", "PROTEINS", "IMDB-BINARY", "IMDB-MULTI", "DD", "REDDIT-BINARY", "COLLAB", "Cora"]


def _results(name: str) -> dict:
    if name == "Cora":
        return run("fixed/Cora", Planetoid(str(ROOT / "planetoid"), name), MODELS[:-1], repeats=5)[
            "results"
        ]
    return run(f"fixed/{name}", tu(name), MODELS, splits=fixed_splits(name))["results"]


if __name__ == "__main__":
    print_tables({name: _results(name) for name in sys.argv[1:] or NAMES})
