"""What users stored with a released version still opens, and new graphs get the same slots."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import stored
import torch
from matplotlib import pyplot
from torch_geometric.data import InMemoryDataset

from torch_geometric_patchy import PatchySAN, check_patches
from torch_geometric_patchy.evaluation import format_table
from torch_geometric_patchy.viz import plot_comparison

FOLDER = Path(__file__).parent / "fixtures/format_1"
RECORDS = [json.loads(line) for line in (FOLDER / "fields.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", stored.TRANSFORMS)
def test_a_processed_dataset_and_a_checkpoint(name):
    dataset, model = InMemoryDataset(), stored.new_model(name)
    dataset.load(str(FOLDER / f"{name}_dataset.pt"))
    checkpoint = torch.load(FOLDER / f"{name}_checkpoint.pt", weights_only=True)
    model.load_state_dict(checkpoint["weights"])
    transform = PatchySAN(**stored.TRANSFORMS[name])
    for data in dataset:
        check_patches(data)
        torch.testing.assert_close(transform(data).patches, data.patches, rtol=0, atol=0)
    torch.testing.assert_close(stored.outputs(model, dataset), checkpoint["outputs"])


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["name"])
def test_symmetric_graphs_keep_their_fields(record):
    assert stored.fields_of(record["size"], record["edges"]) == record["fields"]


def test_a_large_graph_keeps_its_fields():
    assert stored.fields_of_a_large_tree() == json.loads((FOLDER / "large_tree.json").read_text())


def test_fields_ignore_process_threads_hash_seed_and_history():
    program = (
        "import json, sys, stored; records = json.load(sys.stdin); "
        "print(json.dumps([stored.fields_of(r['size'], r['edges']) for r in records]))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "7", "OMP_NUM_THREADS": "3"}
    printed = subprocess.check_output(
        [sys.executable, "-c", program],
        input=json.dumps(RECORDS[::-1]),
        text=True,
        env=environment,
        cwd=Path(__file__).parent,
    )
    assert json.loads(printed)[::-1] == [record["fields"] for record in RECORDS]


def test_results():
    results = json.loads((FOLDER / "results.json").read_text())
    assert results["format"] == 1
    assert f"{100 * results['results']['mlp']['mean']:.1f} ±" in format_table(results)
    figure = plot_comparison(results)
    assert len(figure.axes[0].collections[0].get_offsets()) == 4
    pyplot.close(figure)
