"""Whether `compare_labelings` predicts which labeling gives the paper's network its best score."""

from scipy.stats import spearmanr

from torch_geometric_patchy import compare_labelings
from torch_geometric_patchy.choices import LABELINGS
from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.labelings import random_labeling
from torch_geometric_patchy.evaluation.results import markdown_table

from .common import design_data, run

if __name__ == "__main__":
    labelings = {**{name: name for name in LABELINGS}, "random": random_labeling}
    columns = {"labeling": [*labelings, "rank correlation"]}
    for name in ("NCI1", "IMDB-BINARY"):
        dataset = design_data(name)
        models = {
            key: named_model("pscn", labeling=value, use_attributes=False)
            for key, value in labelings.items()
        }
        accuracies = [
            100 * scores["mean"]
            for scores in run(f"labelings/{name}", dataset.copy, models, folds=3, epochs=15)[
                "results"
            ].values()
        ]
        distances = [found["mean"] for found in compare_labelings(dataset, labelings).values()]
        columns[f"{name} distance"] = [*(f"{value:.1f}" for value in distances), ""]
        columns[f"{name} accuracy"] = [
            *(f"{value:.1f}" for value in accuracies),
            f"{spearmanr(distances, accuracies)[0]:+.2f}",
        ]
    print(markdown_table(columns))
