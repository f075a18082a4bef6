"""What each option changes, by cross-validation inside the design data."""

from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.results import markdown_table

from .common import design_data, run

FOLDS = {"NCI1": 3, "PROTEINS": 4, "IMDB-BINARY": 4}
BASE = {"neighbors": True, "slot_dropout": 0.3, "scope": "graph", "use_attributes": False}
CHANGES = {
    "none": {},
    "neighbors=False": {"neighbors": False},
    "slot_dropout=0": {"slot_dropout": 0.0},
    "slot_dropout=0.6": {"slot_dropout": 0.6},
    "attention=True": {"attention": True},
    "num_hops=3": {"num_hops": 3},
    "num_bases=4": {"num_bases": 4},
    "edge_dim=0": {"edge_dim": 0},
    "use_attributes=True": {"use_attributes": True},
    "scope='field'": {"scope": "field"},
    "use_attributes=True, scope='field'": {"use_attributes": True, "scope": "field"},
    "k=5": {"k": 5},
    "k=16": {"k": 16},
    "num_layers=5": {"num_layers": 5},
    "residual=False": {"residual": False},
    "norm='layer'": {"norm": "layer"},
}

if __name__ == "__main__":
    columns = {"change": list(CHANGES)}
    for name, folds in FOLDS.items():
        models = {
            title: named_model("patchy", **{**BASE, **change}) for title, change in CHANGES.items()
        }
        results = run(f"options/{name}", design_data(name), models, folds=folds)["results"]
        columns[name] = [f"{100 * scores['mean']:.1f}" for scores in results.values()]
    print(markdown_table(columns))
