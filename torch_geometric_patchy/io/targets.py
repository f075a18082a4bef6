"""What a matrix of targets asks for, whether it came from a table or from graphs."""

import numpy as np
import torch
from torch import Tensor

from ..fields.runtime.arrays import Int64s

_MAX_CLASSES, _FEWEST_PER_CLASS = 100, 3
# Float32 has seven digits. An offset of this many spreads leaves four of them.
_LARGEST_OFFSET = 1000


def recognize_task(y: Tensor, on_nodes: bool = False) -> str:
    """`y` has a row for each example. Where it could mean two tasks, the error asks which."""
    known = y[~y.isnan()]
    values = known.unique()
    few = set(values.tolist()) if len(values) <= 3 else None
    is_integer_column = y.size(1) == 1 and not y.is_floating_point()
    if few == {-1, 0, 1} and not (on_nodes and is_integer_column):
        raise _question(
            "-1, 0 and 1", binary="-1 marks a missing label", classification="they are classes"
        )
    if is_integer_column:
        if len(values) > max(_MAX_CLASSES, len(known) / 2):
            raise _question(
                "whole numbers that nearly all differ", classification="they are classes"
            )
        return "classification"
    if few is not None and (few <= {0, 1} or few == {-1, 1}):
        return "binary"
    if y.size(1) == 1 and _could_number_classes(values, len(known)):
        found = f"the whole numbers {values[0]:.0f} to {values[-1]:.0f}"
        raise _question(found, classification="they are classes")
    return "regression"


def _could_number_classes(values: Tensor, count: int) -> bool:
    return (
        2 <= len(values) <= min(_MAX_CLASSES, count / _FEWEST_PER_CLASS)
        and bool((values == values.round()).all())
        and -1 <= values[0].item() <= values[-1].item() <= 2 * len(values)
    )


def _question(found: str, **meanings: str) -> ValueError:
    meanings["regression"] = "they are amounts"
    options = ", or ".join(f"task={task!r} if {meaning}" for task, meaning in meanings.items())
    return ValueError(f"The targets are {found}. Pass {options} (--task on the command line).")


def labeled(y: Tensor) -> Int64s:
    """The examples that have a class, or at least one value."""
    return np.flatnonzero(~y.isnan().all(1) if y.dim() == 2 else y >= 0)


def narrowed(values: Tensor) -> Tensor:
    """Columns of numbers in float32, or in float64 if that would blur them, as it does dates."""
    if values.dtype not in (torch.float64, torch.int64, torch.int32):
        return values.float()
    wide = values.double()
    center = wide.nanmean(0)
    spread = (wide - center).square().nanmean(0).sqrt()
    is_blurred = (spread > 0) & (center.abs() > _LARGEST_OFFSET * spread)
    return (
        wide if is_blurred.any() or not wide.nan_to_num().float().isfinite().all() else wide.float()
    )
