"""What `DATA` can be on the command line: a name, a table of molecules, or a table of edges."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Dataset
from torch_geometric.datasets import ZINC, HeterophilousGraphDataset, Planetoid, TUDataset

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


def _named_dataset(name: str, root: Path, continuous: bool) -> Dataset | LabeledGraphs:
    key = name.lower().replace("-", "_")
    folder = root / ("ZINC" if key == "zinc" else key if key in _HETEROPHILOUS_METRICS else name)
    try:
        if key in _PLANETOID:
            return Planetoid(str(root), name)
        if key in _HETEROPHILOUS_METRICS:
            graphs = HeterophilousGraphDataset(str(root), name)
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
    parts = [ZINC(str(folder), subset=True, split=split) for split in ("train", "val", "test")]
    ends = np.cumsum([len(part) for part in parts])
    ids = np.split(np.arange(ends[-1]), ends[:-1])
    split = dict(zip(("train", "validation", "test"), ids, strict=True))
    return LabeledGraphs(
        (graph for part in parts for graph in part), "ZINC", "regression", "mae", split
    )


def _tu(root: Path, name: str, continuous: bool) -> TUDataset:
    dataset = TUDataset(str(root), name, use_node_attr=continuous, use_edge_attr=continuous)
    # TUDataset counts graphs by their edges, and so loses those at the end that have none.
    longest = max(map(len, dataset.slices.values()))
    for key, bounds in dataset.slices.items():
        dataset.slices[key] = torch.cat([bounds, bounds[-1].repeat(longest - len(bounds))])
    return dataset
