"""Running a comparison for a table of docs/results.md, and printing its figures."""

import argparse
import json
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any

from torch_geometric.data import Dataset

from torch_geometric_patchy import compare
from torch_geometric_patchy.choices import metric_label
from torch_geometric_patchy.evaluation.results import Results, deviation, markdown_table, write_json

from ..data import ROOT, tu

RESULTS = Path(__file__).parents[2] / "results"


@cache
def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help="the data sets or rows (default: all)")
    parser.add_argument("--stored", action="store_true", help="print results/, and run nothing")
    parser.add_argument("--jobs", type=int, help="runs at once (default: one per core)")
    parser.add_argument("--device", default="cpu", help="where to train (default: cpu)")
    return parser.parse_args()


def chosen(names: Collection[str]) -> list[str]:
    """Those that the command line names, or all."""
    if unknown := set(_arguments().names) - set(names):
        raise SystemExit(f"Choose among {', '.join(names)}, not {', '.join(unknown)}")
    return _arguments().names or list(names)


def run(name: str, dataset: Callable[[], Any], models: Any, **options: Any) -> Results:
    """`compare`, written to `results/NAME.json`.

    That file is a record, and never stands in for a run. Finished runs are kept beside it, and
    `compare` reuses one only if its data, settings and code are the same.
    """
    file = RESULTS / f"{name}.json"
    if not _arguments().stored:
        options.update(jobs=_arguments().jobs, device=_arguments().device)
        write_json(compare(dataset(), models, resume=RESULTS / "runs.folds", **options), file)
    return json.loads(file.read_text())


def fixed_splits(name: str) -> list[dict[str, Any]]:
    return json.loads((ROOT / "splits" / f"{name}.json").read_text())


def design_data(name: str) -> Dataset:
    """What the first fixed split leaves for choosing models. Its test graphs are not in it."""
    (inner,) = fixed_splits(name)[0]["model_selection"]
    return tu(name)[inner["train"] + inner["validation"]]


def percent(scores: dict[str, Any]) -> str:
    return _spread(scores["mean"], deviation(scores), 100, 1)


def gap(difference: dict[str, Any]) -> str:
    return _spread(difference["mean"], difference["stderr"], 100, 1, "+")


def _spread(mean: float, error: float | None, scale: int, digits: int, sign: str = "") -> str:
    text = f"{scale * mean:{sign}.{digits}f}"
    return text if error is None else f"{text} ± {scale * error:.{digits}f}"


def cpu_seconds(scores: dict[str, Any]) -> float:
    """Of one run."""
    return scores["cpu_seconds"] / sum(map(len, scores["repeats"]))


def print_tables(found: dict[str, Results], ours: str = "role") -> None:
    """Each model's score on each data set, how far `ours` is from it, and its CPU time."""
    models = list(dict.fromkeys(name for each in found.values() for name in each["results"]))

    def score(scores: dict[str, Any], scale: int, digits: int) -> str:
        return _spread(scores["mean"], deviation(scores), scale, digits)

    def behind(scores: dict[str, Any], scale: int, digits: int) -> str:
        gap = scores["differences"].get(ours)
        return _spread(-gap["mean"], gap["stderr"], scale, digits, "+") if gap else ""

    def median(scores: dict[str, Any], scale: int, digits: int) -> str:
        return (
            _spread(scores["median_error"], None, scale, digits) if "median_error" in scores else ""
        )

    for title, cell in (
        ("score", score),
        ("median error", median),
        (f"{ours} minus", behind),
        ("CPU seconds", lambda scores, *_: f"{cpu_seconds(scores):,.0f}"),
    ):
        columns = {
            model: [
                cell(each["results"][model], *metric_label(each["settings"])[1:])
                if model in each["results"]
                else ""
                for each in found.values()
            ]
            for model in models
        }
        filled = {model: cells for model, cells in columns.items() if any(cells)}
        if filled:
            print(markdown_table({title: list(found), **filled}), end="\n\n")
