"""Small generated tables."""

import itertools

import networkx as nx
import numpy as np

CORES = ["c1ccccc1", "C1CCCC1", "c1ccncc1", "C1CCOC1", "c1ccc2ccccc2c1", "C1CC1", "c1ccsc1"]
CORES += ["C1CCNCC1", "C1CCCCCC1", "c1ccoc1", "C1CCC1", "c1cncnc1"]
TAILS = ["C", "CC", "OC", "NC", "OCC(O)", "ClC", "CCCC", "OC(=O)", "CCOC", "FC(F)"]


def molecule_rows():
    """Rows (SMILES, the number of O atoms, whether there is an N)."""
    every = (tail + core for core, tail in itertools.product(CORES, TAILS))
    return [(text, text.upper().count("O") - 0.25, int("N" in text.upper())) for text in every]


def write(path, header, rows, separator=","):
    lines = [separator.join(map(str, row)) for row in (header, *rows)]
    path.write_text("\n".join(lines) + "\n")
    return path


def write_molecules(path):
    return write(path, ["smiles", "oxygen"], [row[:2] for row in molecule_rows()])


def write_network(folder):
    """The edges and nodes of two groups with noisy features. Every third node has no label."""
    graph, rng = nx.planted_partition_graph(2, 60, 0.2, 0.01, seed=0), np.random.default_rng(0)
    nodes = [
        (
            f"n{v}",
            round(v // 60 + rng.normal(), 4),
            "ab"[v % 2],
            (v % 3 and ["oak", "elm"][v // 60]) or "",
        )
        for v in graph
    ]
    edges = [(f"n{u}", f"n{v}", 1 + (u + v) % 3) for u, v in graph.edges]
    return (
        write(folder / "edges.csv", ["source", "target", "weight"], edges),
        write(folder / "nodes.csv", ["name", "height", "soil", "label"], nodes),
    )
