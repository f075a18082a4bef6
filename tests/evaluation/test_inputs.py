"""What `compare` and `fit` are given is read as it was meant, or refused before any training."""

import copy
import json
import random

import networkx as nx
import numpy as np
import pytest
import torch
from graphs import from_nx
from torch_geometric.data import Data
from torch_geometric.datasets import TUDataset
from torch_geometric.transforms import ToSparseTensor

from torch_geometric_patchy import compare, fit, load
from torch_geometric_patchy.evaluation import Candidate, format_table, named_model
from torch_geometric_patchy.evaluation.datasets import generated_dataset
from torch_geometric_patchy.io import read_dataset
from torch_geometric_patchy.training.plan import make_plan
from torch_geometric_patchy.training.problem import read_problem

SPLIT = {"train": range(40), "validation": range(40, 50), "test": range(50, 60)}
NAN = torch.nan


def quick(dataset, models=("mlp",), **options):
    options = {"epochs": 1, "folds": 2, "jobs": 1, "progress": False, **options}
    return compare(dataset, models, **options)


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr("torch_geometric_patchy.evaluation.comparison.run_all", None)


def rings(**attributes):
    """60 equal rings. Each attribute is a function of the ring's number."""
    ring = from_nx(nx.cycle_graph(4)).update({"x": torch.ones(4, 1)})
    attributes = {"y": lambda i: i % 2, **attributes}
    return [copy.copy(ring).update({key: f(i) for key, f in attributes.items()}) for i in range(60)]


def nodes(y, **attributes):
    return from_nx(nx.cycle_graph(len(y)), y=y, x=torch.randn(len(y), 2), **attributes)


@pytest.mark.parametrize("place", [0, 7])
@pytest.mark.parametrize("own", [None, torch.tensor([]), torch.empty(0, 5)], ids=str)
def test_a_lone_atom_takes_no_edge_features_from_the_others(place, own):
    graphs = rings(edge_attr=lambda i: torch.full((8, 1), i % 2))
    graphs[place] = Data(torch.ones(1, 1), torch.empty(2, 0, dtype=torch.long), own, y=0)
    assert quick(graphs, ["gin"], splits=SPLIT, epochs=6)["results"]["gin"]["mean"] == 1


@pytest.mark.parametrize("place", [0, 7])
@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("edge_attr", None, "Graph {} has no 'edge_attr'"),
        ("x", None, "Graph {} has no 'x'"),
        ("edge_attr", torch.ones(3, 2), "Graph {}: 'edge_attr' has 3 rows"),
        ("edge_attr", torch.ones(8, 2).long(), "integer codes"),
        ("x", torch.ones(4, 3), "3 columns"),
    ],
)
def test_a_graph_that_differs_is_named(place, key, value, cause, no_training):
    graphs = rings(edge_attr=lambda i: torch.ones(8, 2))
    graphs[place][key] = value
    with pytest.raises(ValueError, match=cause.format(place)):
        quick(graphs)


def test_the_values_of_adj_t_are_weights():
    weighted = rings(edge_weight=lambda i: torch.full((8,), 1.0 + i % 2))
    sparse = list(map(ToSparseTensor(layout=torch.sparse_csr), weighted))
    predictor = fit(sparse, "gin", splits=SPLIT, epochs=6, progress=False)
    assert predictor.scores["test"] == 1
    torch.testing.assert_close(predictor.predict(sparse), predictor.predict(weighted))
    plain = map(ToSparseTensor(layout=torch.sparse_csr), rings())
    assert "edge_attr" not in read_problem(plain, None, None).graphs[0]


@pytest.mark.parametrize("form", [lambda mask: mask, torch.Tensor.int, torch.Tensor.argwhere])
def test_validation_comes_from_the_training_nodes(form):
    train, test = torch.arange(90) < 40, torch.arange(90) >= 60
    data = nodes(torch.arange(90) % 2, train_mask=form(train).flatten(), test_mask=test)
    (split,) = make_plan(data, None, 10, None, None, 10, 1, 64, 0, "cpu", True).splits
    assert sorted([*split.train, *split.validation]) == list(range(40))
    assert (data.y[split.validation].tolist().count(0), len(split.validation)) == (2, 4)
    assert split.test.tolist() == list(range(60, 90))
    del data.train_mask
    with pytest.raises(ValueError, match="no 'train_mask'"):
        quick(data)


@pytest.mark.parametrize(
    ("y", "options", "kind", "expected"),
    [
        ([0.0, 1, 2, NAN], {"task": "classification"}, "classification", [0, 1, 2, -1]),
        ([[0, 1], [1, -1], [-1, 0]], {"task": "binary"}, "binary", [[0, 1], [1, NAN], [NAN, 0]]),
        ([-1.0, 1, NAN], {}, "binary", [[0], [1], [NAN]]),
        ([-1, 1], {}, "classification", [0, 1]),
        ([0, 4, -1], {}, "classification", [0, 1, -1]),
        (["oak", "elm", None, " "], {}, "classification", [1, 0, -1, -1]),
        ([0.0, 1, 2], {"metric": "mae"}, "regression", [[0], [1], [2]]),
        ([0.5, 1, 2], {}, "regression", [[0.5], [1], [2]]),
    ],
)
def test_targets_are_read_as_they_were_meant(y, options, kind, expected):
    data = nodes(y * 20 if isinstance(y[0], str) else torch.tensor(y * 20))
    problem = read_problem(data, options.get("task"), options.get("metric"))
    np.testing.assert_array_equal(problem.targets, expected * 20)
    assert f"{kind}: test" in format_table(quick(data, **options))


@pytest.mark.parametrize(
    ("y", "question"),
    [
        ([0.0, 1, 2, NAN] * 20, "task='classification'"),
        ([[0.0, 1], [1, -1]] * 20, "task='binary' if -1 marks a missing label"),
        (list(range(500, 700)), "task='regression'"),
    ],
)
def test_doubtful_targets_get_a_question(y, question, no_training):
    with pytest.raises(ValueError, match=question):
        quick(nodes(torch.tensor(y)))


def test_text_labels_of_graphs_are_the_predictors_classes(tmp_path):
    graphs = rings(x=lambda i: torch.eye(2)[[i % 2] * 4], y=lambda i: ["sweet", "bitter"][i % 2])
    fit(graphs, "mlp", splits=SPLIT, epochs=5, progress=False).save(tmp_path / "m.pt")
    predictor = load(tmp_path / "m.pt")
    assert [predictor.classes[i] for i in predictor.predict(graphs[:2]).argmax(1)] == [
        "sweet",
        "bitter",
    ]


@pytest.mark.parametrize("dtype", [torch.float64, torch.int64])
def test_dates_keep_their_digits(dtype):
    def score(offset):
        graphs = rings(
            x=lambda i: torch.full((4, 1), offset + i % 7, dtype=torch.float64),
            y=lambda i: torch.tensor([offset + 2 * (i % 7)], dtype=dtype),
        )
        return quick(graphs, splits=SPLIT, epochs=3, task="regression")["results"]["mlp"]["mean"]

    assert score(1_700_000_000) == pytest.approx(score(10), rel=0.01)
    assert 0 < score(10) < 3


@pytest.mark.parametrize("model", ["role", "patchy", "pscn", "gin"])
def test_timestamps_are_not_taken_for_categories(model, no_training):
    graphs = rings(edge_attr=lambda i: torch.full((8,), 1_700_000_000 + i))
    with pytest.raises(ValueError, match="'edge_attr' are categories, but it holds 1,700,000,059"):
        quick(graphs, [model], parameters=10_000)


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (lambda i: NAN if i >= 50 else i / 7, {"splits": SPLIT}, "The test set has no labels"),
        (lambda i: float(i % 2 * (i < 40)), {"splits": SPLIT}, "validation set has only one class"),
        (lambda i: i // 50, {"splits": SPLIT}, "training set has only one class"),
        (lambda i: [i / 7, NAN if i < 40 else 1], {"splits": SPLIT}, "no labels in column 1"),
        (lambda i: float(i < 9), {"folds": 10}, "set of split .* only one class"),
    ],
)
def test_a_part_that_cannot_be_scored_is_refused(y, options, cause, no_training):
    with pytest.raises(ValueError, match=cause):
        quick(rings(y=y), **options)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("wl-svm", {"round": 9}, "'rounds', 'C', got 'round'"),
        ("field-logreg", {"rounds": 9}, "got 'rounds'"),
        ("gcn", {"weight_decay": 0.5, "l2": 1}, "not both"),
        ("pscn", {"weight_decay": 0.5}, "RMSprop takes 'l2'"),
        ("gcn", {"edge_dim": 3}, "reads no edge features"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(name, changes, cause, no_training):
    with pytest.raises(ValueError, match=cause):
        quick(rings(), {"first": "mlp", "second": named_model(name, **changes)})


def test_weight_decay_takes_effect():
    def size(**changes):
        model = fit(generated_dataset(40), named_model("gcn", **changes), epochs=1, progress=False)
        return model.model.convs[0].lin.weight.norm()

    assert size(weight_decay=50) < 0.7 * size(weight_decay=0)


def test_one_run_has_no_spread_and_three_have_one():
    graphs = generated_dataset(60)
    for graph in graphs:
        graph.y = torch.rand(1)
    one, three = (quick(graphs, splits=SPLIT, repeats=count) for count in (1, 3))
    assert json.loads(json.dumps(one))["results"]["mlp"]["std"] is None
    assert "±" not in format_table(one)
    scores = three["results"]["mlp"]
    assert scores["std"] == np.std(scores["repeats"]) > 0
    assert f"± {scores['std']:.3f}" in format_table(three)


class Noisy(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x + random.random() + np.random.rand())  # noqa: NPY002


def test_every_source_of_chance_is_seeded_and_left_as_it_was():
    data, state = nodes(torch.rand(40)), random.getstate()
    first = quick(data, {"m": Noisy})["results"]["m"]["folds"]
    assert random.getstate() == state
    random.random(), np.random.rand()  # noqa: NPY002
    assert quick(data, {"m": Noisy})["results"]["m"]["folds"] == first


def test_a_model_of_ones_own_resumes_only_by_its_version(tmp_path):
    data = nodes(torch.rand(40))

    def run(model):
        return quick(data, {"m": model}, resume=tmp_path)

    for own in (Noisy, named_model("patchy", labeling=lambda graph: graph.x[:, 0])):
        with pytest.warns(UserWarning, match="version="):
            assert [run(own)["reused_runs"] for _ in range(2)] == [0, 0]
    versions = (Candidate(lambda context: Noisy(2, 1), version=number) for number in (1, 1, 2))
    assert [run(model)["reused_runs"] for model in versions] == [0, 2, 0]


def test_a_cut_run_is_made_again_and_none_is_lost_before_the_report(tmp_path):
    def full_disk(results):
        raise OSError

    graphs = generated_dataset(40)
    with pytest.raises(OSError):
        quick(graphs, resume=tmp_path, keep_runs=False, report=full_disk)
    file, _ = tmp_path.iterdir()
    file.write_text(file.read_text()[:20])
    again = quick(graphs, resume=tmp_path, keep_runs=False)
    assert again["reused_runs"] == 1
    assert again["results"]["mlp"]["folds"] == quick(graphs)["results"]["mlp"]["folds"]
    assert not list(tmp_path.iterdir())


def test_a_named_data_set_is_read_from_its_raw_files(tu_root):
    root = tu_root("MUTAG")
    options = {
        "pre_filter": lambda g: g.num_nodes > 15,
        "pre_transform": lambda g: g.subgraph(g.x[:, 0] > 0),
    }
    processed = TUDataset(root, "MUTAG", **options)
    raw = read_dataset("MUTAG", root)
    assert (len(raw), sum(graph.num_nodes for graph in raw)) == (188, 3371)
    assert len(TUDataset(root, "MUTAG", **options)) == len(processed) < 188
