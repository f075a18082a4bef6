"""`scripts/get-data`, against made-up hosts."""

import gzip
import io
import zipfile

import networkx as nx
import numpy as np

from benchmarks import download
from torch_geometric_patchy.graph_files import read_graph
from torch_geometric_patchy.io import read_molecules


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, gzip.compress(text.encode()) if name.endswith(".gz") else text)
    return buffer.getvalue()


def test_files_arrive_in_the_form_that_is_read_and_a_failure_stops_no_other(tmp_path, monkeypatch):
    parts = {"train": "0\n3\n", "valid": "2\n", "test": "1\n"}
    molecules = {f"lipophilicity/split/scaffold/{part}.csv.gz": ids for part, ids in parts.items()}
    rows = "exp,smiles,mol_id\n0.5,C,a\n1.5,CC,b\n2.5,CO,c\n3.5,CN,d\n"
    np.save(pair := io.BytesIO(), [["Bw", "Bg"]])
    hosted = {
        "lipophilicity.zip": zipped({**molecules, "lipophilicity/mapping/mol.csv.gz": rows}),
        "polbooks.zip": zipped({"polbooks.gml": "graph [ node [ id 0 ] ]"}),
        "wiki-Vote.txt.gz": gzip.compress(b"# Votes\n3\t4\n"),
        "sr251256.g6": b"Bw\n",
        ".npy": pair.getvalue(),
    }

    def fetch(url):
        for ending, content in hosted.items():
            if url.endswith(ending):
                return content
        raise OSError("404")

    monkeypatch.setattr(download, "fetch", fetch)
    assert download.download(tmp_path, {}, download.FILES_FOR_TESTS) == [
        "splits/PROTEINS.json: 404"
    ]
    table = read_molecules(tmp_path / "molecules/lipophilicity.csv")
    assert [table[i].y.item() for ids in table.split.values() for i in ids] == [0.5, 3.5, 2.5, 1.5]
    assert read_graph(tmp_path / "graphs/wiki-Vote.txt").node_names == ["3", "4"]
    assert read_graph(tmp_path / "graphs/polbooks.gml").num_nodes == 1
    graphs = nx.read_graph6(tmp_path / "expressivity/BREC/brec_400_pairs.g6")
    assert [graph.size() for graph in graphs] == [3, 2] * 7
    hosted = {"_splits.json": b"[]"}
    assert download.download(tmp_path, {}, download.FILES_FOR_TESTS) == []
