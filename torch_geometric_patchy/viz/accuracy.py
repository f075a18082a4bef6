"""The scores of a comparison, fold by fold."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..choices import metric_label
from .canvas import BLUE, INK, PALE, plain


def plot_comparison(results: dict[str, Any], ax: Axes | None = None) -> Figure:
    """Draw each fold's score for each model, with the mean and the standard deviation.

    Args:
        results: What `compare` returned, or its JSON.
        ax: Where to draw.
    """
    models = results["results"]
    if ax is None:
        _, ax = pyplot.subplots(figsize=(2.5 + 0.9 * len(models), 4), layout="constrained")
    label, scale, digits = metric_label(results["settings"])
    is_folded = all(len(model["folds"]) > 1 for model in models.values())
    scores = scale * np.array(
        [m["folds"] if is_folded else m["repeats"][0] for m in models.values()]
    )
    columns, folds = np.arange(len(models)), scores.shape[1]
    x = columns[:, None] + (np.linspace(-0.26, 0.1, folds) if folds > 1 else 0)
    ax.scatter(
        x,
        scores,
        s=16,
        color=BLUE,
        label=f"one {'fold' if is_folded else 'seed'}, first to last",
        zorder=3,
    )
    means = scores.mean(1)
    ax.errorbar(
        columns + 0.24,
        means,
        scores.std(1) if folds > 1 else None,
        fmt="D",
        color=INK,
        markersize=5,
        capsize=3,
        label="mean ± sd" if folds > 1 else "mean",
    )
    names = [
        f"{plain(name, 13)}\n{mean:.{digits}f}" for name, mean in zip(models, means, strict=True)
    ]
    ax.set_xticks(columns, names, parse_math=False)
    ax.set(ylabel=label, xlim=(-0.5, len(models) - 0.5), axisbelow=True)
    ax.set_title(plain(results["dataset"]["name"], 25), loc="left", parse_math=False)
    ax.grid(axis="y", color=PALE)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False, fontsize=9)
    return ax.figure.figure  # type: ignore[return-value]
