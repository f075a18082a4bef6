"""Data sets by name, and users' own tables."""

from .datasets import read_dataset
from .labeled import LabeledGraphs
from .molecule_tables import read_molecules
from .node_tables import read_nodes

__all__ = ["LabeledGraphs", "read_dataset", "read_molecules", "read_nodes"]
