"""What `DATA` can be on the command line: a name, a table of molecules, or a table of edges."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Dataset, InMemoryDataset
from torch_geometric.datasets import ZINC, HeterophilousGraphDataset, Planetoid, TUDataset

from ..pyg.internals import bounds_of
from .labeled import LabeledGraphs
from .molecule_tables import read_molecules
from .node_tables import read_nodes

_PLANETOID = ("cora", "citeseer", "pubmed")
_HETEROPHILOUS_METRICS = {
    "roman_empire": "accuracy",
    "amazon_ratings": "accuracy",
    "minesweeper": "roc_auc",
    "tolokers": "roc_auc",
    "questions": "roc_auc",
}


def is_table(data: str | Path) -> bool:
    """No data set has a dot in its name."""
    return isinstance(data, Path) or Path(data).is_file() or bool(Path(data).suffix)


def read_dataset(
    data: str | Path,
    root: str | Path = "data",
    *,
    nodes: str | Path | None = None,
    targets: Sequence[str] | None = None,
    task: str | None = None,
    directed: bool = False,
    continuous: bool = False,
) -> Dataset | LabeledGraphs:
    """Read a table of molecules, a table of edges with its `nodes`, or a data set by name.

    The name is that of a TU data set, a Planetoid one, a heterophilous one, or "ZINC" for the
    subset. PyG finds it under `root`, or downloads it. `continuous` keeps a TU data set's
    continuous attributes. `read_molecules` and `read_nodes` describe the other arguments.
    """
    if nodes is not None:
        return read_nodes(data, nodes, targets, task=task, directed=directed)
    if directed:
        raise ValueError("'directed' is for a table of edges, which needs a table of 'nodes' too")
    if is_table(data):
        return read_molecules(data, targets, task=task)
    if targets:
        raise ValueError(f"A target can be chosen only in a table, and {data} is a data set's name")
    return _named_dataset(str(data), Path(root).expanduser(), continuous)


@contextmanager
def _unprocessed(kind: type[InMemoryDataset]) -> Iterator[Callable[..., Any]]:
    """Yield a `kind` that reads the raw files.

    PyG would load what was processed before, with whatever transform or filter it had then.
    """
    with tempfile.TemporaryDirectory() as folder:
        elsewhere = type(kind.__name__, (kind,), {"processed_dir": folder})

        def read(*args: Any, **kwargs: Any) -> InMemoryDataset:
            dataset = elsewhere(*args, **kwargs)
            dataset.__class__ = kind  # Only a class that a module names can be pickled.
            return dataset

        yield read


def _named_dataset(name: str, root: Path, continuous: bool) -> Dataset | LabeledGraphs:
    key = name.lower().replace("-", "_")
    folder = root / ("ZINC" if key == "zinc" else key if key in _HETEROPHILOUS_METRICS else name)
    try:
        if key in _PLANETOID:
            with _unprocessed(Planetoid) as read:
                return read(str(root), name)
        if key in _HETEROPHILOUS_METRICS:
            with _unprocessed(HeterophilousGraphDataset) as read:
                graphs = read(str(root), name)
            return LabeledGraphs(graphs, name, "classification", _HETEROPHILOUS_METRICS[key])
        return _zinc(folder) if key == "zinc" else _tu(root, name, continuous)
    except Exception as error:  # PyG passes on whatever its downloader or its parser raises.
        reason = f"{type(error).__name__}: {error}".splitlines()[0]
        if any((folder / "raw").glob("*")):
            raise OSError(f"Cannot read the data set in {folder} ({reason})") from error
        raise OSError(
            f"Found no files in {folder / 'raw'}, and could not download '{name}' ({reason})"
        ) from error


def _zinc(folder: Path) -> LabeledGraphs:
    with _unprocessed(ZINC) as read:
        parts = [read(str(folder), subset=True, split=split) for split in ("train", "val", "test")]
    ends = np.cumsum([len(part) for part in parts])
    ids = np.split(np.arange(ends[-1]), ends[:-1])
    split = dict(zip(("train", "validation", "test"), ids, strict=True))
    return LabeledGraphs(
        (graph for part in parts for graph in part), "ZINC", "regression", "mae", split
    )


def _tu(root: Path, name: str, continuous: bool) -> TUDataset:
    with _unprocessed(TUDataset) as read:
        dataset = read(str(root), name, use_node_attr=continuous, use_edge_attr=continuous)
    # TUDataset counts graphs by their edges, and so loses those at the end that have none.
    bounds = bounds_of(dataset)
    longest = max(map(len, bounds.values()), default=0)
    for key, starts in bounds.items():
        bounds[key] = torch.cat([starts, starts[-1].repeat(longest - len(starts))])
    return dataset
