"""Graphs from the files that other programs write."""

from .reading import read_graph

__all__ = ["read_graph"]
