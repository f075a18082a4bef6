"""ZINC's validation error against CPU time, at 100,000 parameters. It draws docs/zinc_time.svg."""

from matplotlib import pyplot
from matplotlib.ticker import NullFormatter, ScalarFormatter

from torch_geometric_patchy.evaluation.results import Results
from torch_geometric_patchy.viz.canvas import INK, PALE, save

from .common import RESULTS, cpu_seconds, print_tables, run
from .leaderboard import ON_MOLECULES, zinc

EPOCHS = (6, 20, 60)
# The colors are Okabe and Ito's, which color-blind readers can tell apart.
STYLES = {
    "role": ("#0072B2", "o"),
    "gine-rwse": ("#D55E00", "s"),
    "gcn": ("#009E73", "^"),
    "cheb": ("#CC79A7", "D"),
    "patchy": ("#E69F00", "v"),
}


def draw(found: list[Results]) -> None:
    figure, ax = pyplot.subplots(figsize=(6.4, 3.6), layout="constrained")
    for model, (color, marker) in STYLES.items():
        scores = [each["results"][model] for each in found]
        times, errors = list(map(cpu_seconds, scores)), [each["mean"] for each in scores]
        ax.loglog(times, errors, marker=marker, color=color, linewidth=2, label=model)
    epochs = f"{', '.join(map(str, EPOCHS[:-1]))} and {EPOCHS[-1]}"
    ax.set_title(
        f"ZINC at 100,000 parameters, after runs of {epochs} epochs", loc="left", color=INK
    )
    ax.set(xlabel="CPU seconds on one core", ylabel="validation MAE")
    for axis, ticks in (
        (ax.xaxis, [25, 50, 100, 200, 400]),
        (ax.yaxis, [0.1, 0.15, 0.2, 0.3, 0.4]),
    ):
        axis.set_ticks(ticks)
        axis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    ax.grid(color=PALE)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    save(figure, RESULTS.parent / "docs/zinc_time.svg")


if __name__ == "__main__":
    options = {"parameters": 100_000, "score_test": False}
    runs = {
        f"{epochs} epochs": run(f"zinc_time/{epochs}", zinc, ON_MOLECULES, epochs=epochs, **options)
        for epochs in EPOCHS
    }
    print_tables(runs)
    draw(list(runs.values()))
