"""Training, validation and test sets: making them, and reading and checking those of users."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold
from torch import Tensor
from torch_geometric.data import Data

from ..fields.runtime.arrays import Int64s

Splits = str | Path | Mapping[str, Any] | Sequence[Mapping[str, Any]]
_VALIDATION_SHARE = 10


class Split(NamedTuple):
    train: Int64s
    validation: Int64s
    test: Int64s


def labeled(y: Tensor) -> Int64s:
    """The examples that have a class, or at least one value."""
    return np.flatnonzero(~y.isnan().all(1) if y.dim() == 2 else y >= 0)


def make_splits(y: Tensor, stratify: bool, folds: int, seed: int) -> list[Split]:
    """Cross-validation, with a tenth of what each fold leaves held out for validation."""
    usable = labeled(y)
    if len(usable) < max(folds, 4):
        raise ValueError(f"{folds} folds need more than the {len(usable)} examples in the data set")
    labels = y.numpy() if stratify else np.zeros(len(y))

    def divide(ids: Int64s, parts: int) -> list[tuple[Int64s, Int64s]]:
        parts = min(parts, len(ids))
        largest_class = np.unique(labels[ids], return_counts=True)[1].max()
        folding = StratifiedKFold if largest_class >= parts else KFold
        cuts = folding(parts, shuffle=True, random_state=seed).split(ids, labels[ids])
        return [(ids[rest], ids[held]) for rest, held in cuts]

    return [
        Split(*divide(rest, _VALIDATION_SHARE)[0], test) for rest, test in divide(usable, folds)
    ]


def splits_from_masks(data: Data) -> list[dict[str, Tensor]] | None:
    """One split for each column of a graph's `train_mask`, `val_mask` and `test_mask`."""
    keys = {"train": "train_mask", "validation": "val_mask", "test": "test_mask"}
    if not all(key in data for key in keys.values()):
        return None
    masks = {part: data[key].reshape(data.num_nodes, -1).bool() for part, key in keys.items()}
    columns = max(mask.size(1) for mask in masks.values())
    return [
        {part: mask.expand(-1, columns)[:, column] for part, mask in masks.items()}
        for column in range(columns)
    ]


def read_splits(splits: Splits, size: int) -> list[Split]:
    """Check one split or a list of them, given as such or as the path of a JSON file."""
    if isinstance(splits, str | Path):
        try:
            folds = json.loads(Path(splits).read_bytes())
        except ValueError as error:
            raise ValueError(f"The splits file {splits} is not JSON: {error}") from error
    else:
        folds = splits
    folds = [folds] if isinstance(folds, Mapping) else folds
    if not isinstance(folds, Sequence) or isinstance(folds, str) or not folds:
        raise ValueError("The splits must be one split, or a list of at least one")
    return [_read_split(fold, size, f"Split {i}") for i, fold in enumerate(folds)]


def _read_split(fold: Any, size: int, name: str) -> Split:
    try:
        inner = fold["model_selection"][0] if "model_selection" in fold else fold
        validation = next(inner[key] for key in ("validation", "valid", "val") if key in inner)
        parts = [inner["train"], validation, fold["test"]]
    except (KeyError, IndexError, TypeError, StopIteration):
        raise ValueError(
            f"{name} must have the keys 'train', 'validation' and 'test', or 'test' and a list "
            f"'model_selection' whose first entry has the other two"
        ) from None
    checked = []
    for part, ids in zip(Split._fields, parts, strict=True):
        ids = np.asarray(ids.cpu() if isinstance(ids, Tensor) else ids)
        if ids.dtype == bool and ids.shape == (size,):
            ids = np.flatnonzero(ids)
        if ids.ndim != 1 or ids.size == 0 or ids.dtype.kind not in "iu":
            raise ValueError(f"{name}: '{part}' must be a list of whole numbers, and not empty")
        outside = ids[(ids < 0) | (ids >= size)]
        if len(outside):
            raise ValueError(
                f"{name}: '{part}' has the index {outside[0]}, but the data set has {size} "
                f"examples, numbered from 0"
            )
        checked.append(ids.astype(np.int64))
    repeated = np.flatnonzero(np.bincount(np.concatenate(checked)) > 1)
    if len(repeated):
        raise ValueError(
            f"{name} lists example {repeated[0]} twice; its three parts must not overlap"
        )
    return Split(*checked)
