"""PSCN on the paper's data sets, beside the published figures."""

import torch
from torch_geometric.data import Data

from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.results import markdown_table

from ..data import tu
from .common import chosen, percent, run

VARIANTS = {"k=5": {"k": 5, "edges": False}, "k=10": {"edges": False}, "k=10E": {"edges": True}}
# Niepert, Ahmed and Kutzkov (2016).
PUBLISHED = {
    "MUTAG": {"k=5": 91.58, "k=10": 88.95, "k=10E": 92.63},
    "PTC_MR": {"k=5": 59.43, "k=10": 62.29, "k=10E": 60.00},
    "NCI1": {"k=5": 72.80, "k=10": 76.34, "k=10E": 78.59},
    "PROTEINS": {"k=5": 74.10, "k=10": 75.00, "k=10E": 75.89},
    "IMDB-BINARY": {"k=10": 71.00},
    "IMDB-MULTI": {"k=10": 45.23},
    "DD": {"k=5": 74.58, "k=10": 76.27, "k=10E": 77.12},
    "REDDIT-BINARY": {"k=10": 86.30},
    "COLLAB": {"k=10": 72.60},
}
EPOCHS = {"MUTAG": 100, "PTC_MR": 100, "DD": 10, "COLLAB": 20}


def _with_degree(graph: Data) -> Data:
    """The paper's attribute for social graphs. `compare` standardizes it on the training graphs."""
    graph.x = torch.bincount(graph.edge_index[1], minlength=graph.num_nodes).log1p()
    return graph


if __name__ == "__main__":
    rows = []
    for name in chosen(PUBLISHED):
        dataset = tu(name)
        social = {"dropout": 0.0} if dataset.num_features == 0 else {}
        dataset.transform = _with_degree if social else None
        models = {
            variant: named_model("pscn", **VARIANTS[variant], **social)
            for variant in PUBLISHED[name]
        }
        results = run(
            f"paper/{name}", dataset.copy, models, optimistic=True, epochs=EPOCHS.get(name, 30)
        )["results"]
        for variant, scores in results.items():
            published, best = PUBLISHED[name][variant], scores["optimistic"]
            rows.append(
                [
                    name,
                    variant,
                    percent(scores),
                    percent(best),
                    f"{published:.1f}",
                    f"{100 * best['mean'] - published:+.1f}",
                ]
            )
    titles = [
        "data set",
        "PSCN",
        "validated",
        "optimistic",
        "published",
        "optimistic minus published",
    ]
    print(markdown_table(dict(zip(titles, map(list, zip(*rows, strict=True)), strict=True))))
