"""The default recipe and its baselines on the splits of Errica et al. (2020)."""

from functools import partial

from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.results import Results, paired_difference

from ..data import tu
from .common import chosen, fixed_splits, print_tables, run

SMALL, LARGE = ["NCI1", "PROTEINS", "IMDB-BINARY", "IMDB-MULTI"], ["DD", "REDDIT-BINARY", "COLLAB"]
MODELS = {
    "role": "role",
    "patchy": "patchy",
    "ordered": named_model("patchy", ties="ordered"),
    **{name: name for name in ("gcn", "cheb", "gin", "mlp", "wl-svm")},
}
_FIRST = ["role", "patchy", "gcn"]


def results_of(name: str) -> Results:
    """A large set takes hours, so its models are divided between two files, on the same folds."""
    scored = partial(run, dataset=partial(tu, name), splits=fixed_splits(name))
    if name in SMALL:
        return scored(f"fixed/{name}", models=MODELS)
    first = scored(f"fixed/{name}", models=_FIRST)
    rest = {model: settings for model, settings in MODELS.items() if model not in _FIRST}
    others = scored(f"fixed/{name}-others", models=rest)["results"]
    for scores in others.values():
        scores["differences"]["role"] = paired_difference(scores, first["results"]["role"])
    return {**first, "results": {**first["results"], **others}}


if __name__ == "__main__":
    print_tables({name: results_of(name) for name in chosen(SMALL + LARGE)})
