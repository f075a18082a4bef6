from torch_geometric_patchy.io import read_dataset


def test_last_graphs_without_edges_are_kept_and_attributes_are_optional(tmp_path):
    files = {
        "A": "1, 2\n2, 1\n",
        "graph_indicator": "1\n1\n2\n3\n3\n",
        "graph_labels": "0\n1\n0\n",
        "node_labels": "0\n1\n0\n1\n0\n",
        "node_attributes": "0.5\n1.5\n2.5\n3.5\n4.5\n",
    }
    (tmp_path / "TINY/raw").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / f"TINY/raw/TINY_{name}.txt").write_text(text)
    dataset = read_dataset("TINY", tmp_path)
    assert [(*data.x.shape, data.num_edges) for data in dataset] == [
        (2, 2, 2),
        (1, 2, 0),
        (2, 2, 0),
    ]
    assert read_dataset("TINY", tmp_path, continuous=True)[1].x.tolist() == [[2.5, 1, 0]]
