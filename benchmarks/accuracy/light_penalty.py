"""The fixed splits, with the lighter penalty that the baselines prefer on the design data."""

import sys

from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.results import markdown_table, paired_difference

from ..data import tu
from .common import fixed_splits, gap, percent, run
from .fixed_splits import default_results

NAMES = ["NCI1", "PROTEINS", "IMDB-BINARY", "IMDB-MULTI", "DD"]

if __name__ == "__main__":
    models = {name: named_model(name, l2=2.0) for name in ("gcn", "cheb", "gin")}
    found = {
        name: run(f"light/{name}", tu(name), models, splits=fixed_splits(name))["results"]
        for name in sys.argv[1:] or NAMES
    }
    scores = {model: [percent(r[model]) for r in found.values()] for model in models}
    gaps = {
        f"patchy minus {model}": [
            gap(paired_difference(default_results(name)["patchy"], r[model]))
            for name, r in found.items()
        ]
        for model in models
    }
    print(markdown_table({"data set": list(found), **scores, **gaps}))
