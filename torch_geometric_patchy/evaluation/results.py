"""Turn finished runs into results, and results into a table or a file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..choices import metric_label
from ..files import replacing

FORMAT_VERSION = 1
_OURS = ("role", "patchy")
Results = dict[str, Any]
Run = dict[str, Any]


def summarize(runs: list[list[list[Run]]], grid: list[dict[str, Any]], sign: int) -> dict[str, Any]:
    """`runs[fold][setting]` lists the repeats. Each fold keeps its best setting on validation."""
    chosen = [int(np.argmax([sign * _mean(each, "validation") for each in fold])) for fold in runs]
    kept = [fold[setting] for fold, setting in zip(runs, chosen, strict=True)]
    scored = "validation" if kept[0][0]["test"] is None else "test"
    folds = [_mean(repeats, scored) for repeats in kept]
    every_run = [run for fold in runs for repeats in fold for run in repeats]
    summary = {
        "mean": float(np.mean(folds)),
        "std": None,
        "folds": folds,
        "repeats": [[run[scored] for run in repeats] for repeats in kept],
        "validation": [_mean(repeats, "validation") for repeats in kept],
        "epochs": [[run["epoch"] for run in repeats] for repeats in kept],
        "grid": grid,
        "chosen": chosen,
        "parameters": round(np.mean([_mean(repeats, "parameters") for repeats in kept])),
        "seconds": sum(run["seconds"] for run in every_run),
        "cpu_seconds": sum(run["cpu_seconds"] for run in every_run),
    }
    summary["std"] = deviation(summary)
    if kept[0][0]["median_error"] is not None:
        summary["median_error"] = float(np.mean([_mean(each, "median_error") for each in kept]))
    if kept[0][0]["test_by_epoch"]:
        curves = np.array([[run["test_by_epoch"] for run in repeats] for repeats in kept])
        epoch = int(np.argmax(sign * curves.mean((0, 1))))
        at_epoch = curves[:, :, epoch].mean(1)
        summary["optimistic"] = {
            "mean": float(at_epoch.mean()),
            "std": deviation({"folds": at_epoch, "repeats": curves[:, :, epoch]}),
            "folds": at_epoch.tolist(),
            "epoch": epoch + 1,
        }
    return summary


def _mean(runs: list[Run], key: str) -> float:
    return float(np.mean([run[key] for run in runs]))


def samples(scores: dict[str, Any]) -> list[float]:
    """What varies: the folds, or the repeats of a single split."""
    return list(scores["folds"] if len(scores["folds"]) > 1 else scores["repeats"][0])


def deviation(scores: dict[str, Any]) -> float | None:
    """The standard deviation of the `samples`. One run has none."""
    values = samples(scores)
    return float(np.std(values)) if len(values) > 1 else None


def paired_difference(first: dict[str, Any], second: dict[str, Any]) -> dict[str, float | None]:
    """The mean of `first` minus `second` over their `samples`."""
    gaps = np.subtract(samples(first), samples(second))
    stderr = float(gaps.std(ddof=1) / np.sqrt(len(gaps))) if len(gaps) > 1 else None
    return {"mean": float(gaps.mean()), "stderr": stderr}


def format_table(results: Results) -> str:
    """The results of `compare` as a Markdown table."""
    models = results["results"]
    label, scale, digits = metric_label(results["settings"])

    def spread(mean: float, error: float | None, sign: str = "") -> str:
        text = f"{scale * mean:{sign}.{digits}f}"
        return text if error is None else f"{text} ± {scale * error:.{digits}f}"

    columns = {"model": list(models)}
    columns[f"{results['settings']['task']}: {label}"] = [
        spread(m["mean"], deviation(m)) for m in models.values()
    ]
    if any("optimistic" in model for model in models.values()):
        best = [model.get("optimistic") for model in models.values()]
        columns["optimistic"] = [spread(b["mean"], b["std"] or None) if b else "" for b in best]
    if len(models) > 1 and (ours := next((name for name in _OURS if name in models), None)):
        gaps = [models[ours]["differences"].get(name) for name in models]
        columns[f"{ours} minus it (± se)"] = [
            spread(gap["mean"], gap["stderr"], "+") if gap else "" for gap in gaps
        ]
    columns["parameters"] = [f"{model['parameters']:,}" for model in models.values()]
    columns["seconds"] = [f"{model['seconds']:.0f}" for model in models.values()]
    return markdown_table(columns)


def markdown_table(columns: dict[str, list[str]]) -> str:
    """The first column is aligned left and the others right."""
    padded = []
    for i, (title, cells) in enumerate(columns.items()):
        texts = [" ".join(text.split()).replace("|", "\\|") for text in (title, *cells)]
        width = max(3, *map(len, texts))
        texts = [text.rjust(width) if i else text.ljust(width) for text in texts]
        padded.append([texts[0], "-" * (width - 1) + (":" if i else "-"), *texts[1:]])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))


def write_json(content: Any, path: str | Path) -> None:
    """Write all of the file or none of it."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=1, allow_nan=False, default=repr) + "\n")
