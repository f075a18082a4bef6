"""The default recipe and its baselines on the splits of Errica et al. (2020)."""

from functools import partial

from torch_geometric_patchy.evaluation import named_model

from ..data import tu
from .common import chosen, fixed_splits, print_tables, run

NAMES = ["NCI1", "PROTEINS", "IMDB-BINARY", "IMDB-MULTI", "DD", "REDDIT-BINARY", "COLLAB"]
MODELS = {
    "role": "role",
    "patchy": "patchy",
    "ordered": named_model("patchy", ties="ordered"),
    **{name: name for name in ("gcn", "cheb", "gin", "mlp", "wl-svm")},
}

if __name__ == "__main__":
    print_tables(
        {
            name: run(f"fixed/{name}", partial(tu, name), MODELS, splits=fixed_splits(name))
            for name in chosen(NAMES)
        }
    )
