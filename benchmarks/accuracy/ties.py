"""Shared ties against ordered ones, by cross-validation inside the design data."""

from functools import partial

from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.results import markdown_table

from .common import chosen, design_data, gap, run
from .options import FOLDS

MODELS = {ties: named_model("patchy", ties=ties) for ties in ("shared", "ordered")}

if __name__ == "__main__":
    names = chosen(FOLDS)
    found = [
        run(f"ties/{name}", partial(design_data, name), MODELS, folds=FOLDS[name], repeats=2)[
            "results"
        ]
        for name in names
    ]
    scores = {ties: [f"{100 * each[ties]['mean']:.1f}" for each in found] for ties in MODELS}
    gaps = [gap(each["shared"]["differences"]["ordered"]) for each in found]
    print(markdown_table({"data set": names, **scores, "shared minus ordered": gaps}))
