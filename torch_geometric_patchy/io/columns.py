"""What a table's columns mean: numbers, targets and the split."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..arguments import check_choice
from ..choices import METRICS
from .tables import Table
from .targets import labeled, narrowed, recognize_task

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "-", "–", "?")
_TRUTH = {"true": "1", "false": "0"}
_THOUSANDS = r"[+-]?[1-9]\d{{0,2}}\{}\d{{3}}"
_PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val"), "validation"),
    "test": "test",
}


class Targets(NamedTuple):
    """`y` has a row for each of the table's. A missing class is -1, and a missing value NaN."""

    y: Tensor
    task: str
    schema: dict[str, Any]

    @property
    def metric(self) -> str:
        return "rmse" if self.task == "regression" else METRICS[self.task][0]

    def is_labeled(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self.y)), labeled(self.y))


def _parsed(table: Table, column: int) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The cells as floats, and which of them are neither numbers nor missing."""
    text = table.text(column).str.casefold().str.replace("\N{MINUS SIGN}", "-").replace(_TRUTH)
    is_missing = text.isin(_MISSING).to_numpy()
    values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(np.float64)
    return values, ~is_missing & ~(np.abs(values) <= np.finfo(np.float32).max)


def is_numeric(table: Table, column: int) -> bool:
    """Whether it is meant to be. A few other cells in it are an error, not a reason to skip."""
    values, is_other = _parsed(table, column)
    return bool(np.isfinite(values).sum() > is_other.sum())


def numbers(table: Table, column: int) -> NDArray[np.float64]:
    """With NaN for missing cells. The decimal mark is a point or a comma, and never both."""
    values, is_other = _parsed(table, column)
    if is_other.any():
        raise table.error(column, is_other, "is not a number. Correct it, or leave the cell empty.")
    text = table.text(column)
    has = {mark: text.str.contains(mark, regex=False) for mark in ".,"}
    unusual = "." if table.separator == ";" else ","
    if has["."].any() and has[","].any():
        raise table.error(column, has[unusual], "has another decimal mark than others. Use one.")
    if has[unusual].any() and text[has[unusual]].str.fullmatch(_THOUSANDS.format(unusual)).all():
        problem = f"could have a decimal mark or a thousands separator. Remove the {unusual!r}"
        raise table.error(column, has[unusual], f"{problem}, or add a fourth decimal.")
    return values


def read_targets(table: Table, columns: Sequence[int], task: str | None) -> Targets:
    """One column of text has classes. `recognize_task` says what numbers mean."""
    if task is not None:
        check_choice("task", task, METRICS)
    schema: dict[str, Any] = {"targets": [table.title(column) for column in columns]}
    if len(set(schema["targets"])) < len(columns):
        raise ValueError(f"{table.name} has two targets of one name, among {schema['targets']}")
    is_text = len(columns) == 1 and not is_numeric(table, columns[0])
    if task == "classification" or (task is None and is_text):
        if len(columns) != 1:
            raise ValueError(f"Classification needs one target, not {schema['targets']}")
        if is_text:
            codes, classes = pd.factorize(table.text(columns[0]).replace("", None), sort=True)
        else:
            codes, classes = pd.factorize(numbers(table, columns[0]), sort=True)
            classes = [f"{value:.15g}" for value in classes]
        return Targets(
            torch.from_numpy(codes), "classification", schema | {"classes": list(classes)}
        )
    y = torch.from_numpy(np.stack([numbers(table, column) for column in columns], axis=1))
    return Targets(narrowed(y), task or recognize_task(y), schema)


def read_split(table: Table, is_used: NDArray[np.bool_]) -> dict[str, Any] | None:
    """The column "split" as row numbers, of the rows that are used."""
    if (column := table.find("split")) is None:
        return None
    parts = table.text(column).str.casefold().map(_PARTS)
    if (is_bad := parts.isna().to_numpy() & is_used).any():
        raise table.error(column, is_bad, "is not 'train', 'validation' or 'test'")
    split = {
        part: np.flatnonzero((parts == part).to_numpy() & is_used)
        for part in ("train", "validation", "test")
    }
    if len(split["train"]) < 2:
        raise ValueError(f"{table.name} needs two rows or more with a target and the split 'train'")
    if len(split["validation"]) == 0:
        shuffled = np.random.default_rng(0).permutation(split["train"])
        split["validation"], split["train"] = map(
            np.sort, np.split(shuffled, [-(-len(shuffled) // 10)])
        )
    return split


def name_rows(lines: Sequence[int], reason: str, limit: int = 20) -> str:
    more = f" and {len(lines) - limit:,} more" if len(lines) > limit else ""
    plural, shown = "s" * (len(lines) > 1), ", ".join(map(str, lines[:limit]))
    return f"{len(lines):,} row{plural} {reason}: line{plural} {shown}{more}"
