"""The options of `PatchyConv` that share weights, on Cora: wide features and few labels."""

from torch_geometric_patchy.evaluation import format_table, named_model

from ..data import cora
from .common import run

CHANGES = [{}, {"num_bases": 2}, {"num_hops": 2}, {"attention": True}]

if __name__ == "__main__":
    models = {
        ", ".join(["patchy", *(f"{key}={value}" for key, value in change.items())]): named_model(
            "patchy", **change
        )
        for change in CHANGES
    }
    print(format_table(run("options/Cora", cora, models, repeats=5, score_test=False)))
