"""Training, validation and test sets: making them, and reading and checking those of users."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.model_selection import KFold, StratifiedKFold
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import index_to_mask

from ..fields.runtime.arrays import Int64s
from ..io.targets import labeled

Splits = str | Path | Mapping[str, Any] | Sequence[Mapping[str, Any]]
_VALIDATION_SHARE = 10
_NAMES = {"train": ["train"], "validation": ["val", "valid", "validation"], "test": ["test"]}


class Split(NamedTuple):
    train: Int64s
    validation: Int64s
    test: Int64s


def make_splits(y: Tensor, strata: Tensor | None, folds: int, seed: int) -> list[Split]:
    """Cross-validation, with a tenth of what each fold leaves held out for validation."""
    usable = labeled(y)
    if len(usable) < max(folds, 4):
        raise ValueError(f"{folds} folds need more than the {len(usable)} examples in the data set")
    return [
        Split(*_hold_out(rest, strata, seed), test)
        for rest, test in _divide(usable, folds, strata, seed)
    ]


def _divide(
    ids: Int64s, parts: int, strata: Tensor | None, seed: int
) -> list[tuple[Int64s, Int64s]]:
    parts, labels = (
        min(parts, len(ids)),
        np.zeros(len(ids)) if strata is None else strata.numpy()[ids],
    )
    largest_class = np.unique(labels, return_counts=True)[1].max()
    folding = StratifiedKFold if largest_class >= parts else KFold
    cuts = folding(parts, shuffle=True, random_state=seed).split(ids, labels)
    return [(ids[rest], ids[held]) for rest, held in cuts]


def _hold_out(ids: Int64s, strata: Tensor | None, seed: int) -> tuple[Int64s, Int64s]:
    return _divide(ids, _VALIDATION_SHARE, strata, seed)[0]


def with_validation(split: Split, y: Tensor, strata: Tensor | None, seed: int) -> Split:
    """A split that has no validation set gives a tenth of its training examples for one."""
    if len(split.validation):
        return split
    usable = np.intersect1d(split.train, labeled(y))
    if len(usable) < 3:
        raise ValueError("A split without a validation set needs three labeled training examples")
    return Split(*_hold_out(usable, strata, seed), split.test)


def splits_from_masks(data: Data) -> list[dict[str, Tensor]] | None:
    """One split for each column of a graph's `train_mask`, `val_mask` and `test_mask`."""
    masks = {
        part: _as_mask(data[key], key, data.num_nodes)
        for part, names in _NAMES.items()
        for name in names
        if (key := f"{name}_mask") in data
    }
    if not masks:
        return None
    if "train" not in masks:
        raise ValueError("The graph has a mask for validation or for test, but no 'train_mask'")
    columns = max(mask.size(1) for mask in masks.values())
    if any(mask.size(1) not in (1, columns) for mask in masks.values()):
        raise ValueError("The graph's masks must have one column each, or the same number")
    return [
        {part: mask.expand(-1, columns)[:, column] for part, mask in masks.items()}
        for column in range(columns)
    ]


def _as_mask(value: Any, key: str, size: int) -> Tensor:
    """Some data sets keep node ids under these names."""
    value = torch.as_tensor(value)
    if value.shape[:1] == (size,) and ((value == 0) | (value == 1)).all():
        return value.reshape(size, -1).bool()
    is_ids = value.dim() == 1 and value.dtype in (torch.int32, torch.int64)
    if not is_ids or ((value < 0) | (value >= size)).any():
        raise ValueError(f"'{key}' must be a mask over the {size} nodes, or their ids")
    return index_to_mask(value, size).unsqueeze(1)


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
        given = {**fold, **(fold["model_selection"][0] if "model_selection" in fold else {})}
    except (KeyError, IndexError, TypeError):
        given = {}
    parts = {part: given[key] for part, keys in _NAMES.items() for key in keys if key in given}
    # With a part missing, any other key may be that part misspelled.
    is_complete = len(parts) == len(_NAMES) or len(given.keys() - {"model_selection"}) == len(parts)
    if "train" not in parts or not is_complete:
        raise ValueError(
            f"{name} must have the keys 'train', 'validation' and 'test', or 'test' and a list "
            f"'model_selection' whose first entry has the other two"
        )
    checked = []
    for part in Split._fields:
        if (ids := parts.get(part)) is None:
            checked.append(np.empty(0, np.int64))
            continue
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
