"""What users stored with a released version still opens, and new graphs get the same slots."""

import json
import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
import stored
import torch
from graphs import inputs
from matplotlib import pyplot
from torch_geometric.data import InMemoryDataset

import torch_geometric_patchy
from torch_geometric_patchy import PatchyConv, PatchyLoader, PatchySAN, check_patches
from torch_geometric_patchy.evaluation import format_table
from torch_geometric_patchy.viz import plot_comparison

FOLDER = Path(__file__).parent / "fixtures/format_1"
RECORDS = [json.loads(line) for line in (FOLDER / "fields.jsonl").read_text().splitlines()]


def load(version, name):
    folder, dataset = FOLDER.with_name(f"format_{version}"), InMemoryDataset()
    dataset.load(str(folder / f"{name}_dataset.pt"))
    return dataset, torch.load(folder / f"{name}_checkpoint.pt", weights_only=True)


@pytest.mark.filterwarnings("error:These fields")
@pytest.mark.parametrize("kind", [lambda weights: weights, dict], ids=["as saved", "plain dict"])
@pytest.mark.parametrize(
    ("version", "name"), [(1, "stack"), (1, "pscn"), *((2, name) for name in stored.TRANSFORMS)]
)
def test_a_processed_dataset_and_a_checkpoint(version, name, kind):
    (dataset, checkpoint), model = load(version, name), stored.new_model(name)
    model.load_state_dict(kind(checkpoint["weights"]))
    fresh = list(map(PatchySAN(**stored.TRANSFORMS[name]), dataset))
    for old, new in zip(dataset, fresh, strict=True):
        check_patches(old)
        for key in old.patches.keys() - {"graphs_v1"}:
            assert new.patches[key].equal(old.patches[key])
    saved_again = stored.new_model(name)
    saved_again.load_state_dict(kind(model.state_dict()))
    for graphs, network in product((dataset, fresh), (model, saved_again)):
        torch.testing.assert_close(stored.outputs(network, graphs), checkpoint["outputs"])


def test_a_new_model_on_format_1_fields_gives_the_old_outputs_and_says_so():
    (dataset, checkpoint), model = load(1, "stack"), stored.new_model("stack")
    for name, value in model.state_dict().items():
        value.copy_(checkpoint["weights"].get(name, value))
    with pytest.warns(UserWarning, match="format 1.*force_reload=True"):
        torch.testing.assert_close(stored.outputs(model, dataset), checkpoint["outputs"])


@pytest.mark.parametrize(("name", "data"), stored.PREDICTORS)
def test_a_predictor(name, data):
    folder = FOLDER.with_name("format_2")
    predictor = torch_geometric_patchy.load(folder / f"{name}_{data}_predictor.pt")
    expected = torch.load(folder / "predictor_outputs.pt")[name, data]
    torch.testing.assert_close(
        predictor.predict(stored.predictor_inputs(data)), expected, rtol=1e-5, atol=1e-4
    )


def test_the_loader_takes_format_1_fields():
    data, conv = load(1, "stack")[0][0], PatchyConv(2, 3, 4, 1, normalize=True, ties="ordered")
    parts = [conv(*inputs(batch))[:1] for batch in PatchyLoader(data, 1)]
    torch.testing.assert_close(torch.cat(parts), conv(*inputs(data)))


@pytest.mark.parametrize("saved", ["shared", "ordered"])
@pytest.mark.parametrize("asked", [{}, {"ties": "shared"}, {"ties": "ordered"}])
def test_ties_follow_the_checkpoint_unless_they_were_asked_for(saved, asked):
    conv = PatchyConv(-1, 3, **asked)
    conv.load_state_dict({}, strict=False)
    assert conv.ties == asked.get("ties", "shared")
    conv.load_state_dict(PatchyConv(2, 3, ties=saved).state_dict())
    assert conv.ties == asked.get("ties", saved)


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
