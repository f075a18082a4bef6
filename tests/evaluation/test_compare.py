import copy
import json
import statistics
from typing import ClassVar

import networkx as nx
import numpy as np
import pytest
import torch
from graphs import featured, from_nx
from sklearn.metrics import roc_auc_score
from torch_geometric.nn import ChebConv, GCNConv, GINConv, SAGEConv, global_mean_pool

from torch_geometric_patchy import PatchySAN, compare, fit
from torch_geometric_patchy.choices import MODELS
from torch_geometric_patchy.choices.models import BASELINES
from torch_geometric_patchy.evaluation import Candidate, format_table, named_model
from torch_geometric_patchy.evaluation.classical import wl_features
from torch_geometric_patchy.evaluation.datasets import generated_dataset
from torch_geometric_patchy.evaluation.results import summarize
from torch_geometric_patchy.training import baselines
from torch_geometric_patchy.training.context import context_of
from torch_geometric_patchy.training.loop import Scores
from torch_geometric_patchy.training.preprocessing import degree_features
from torch_geometric_patchy.training.problem import preprocessing_of, read_problem, scaled_graphs
from torch_geometric_patchy.training.splits import Split, make_splits, read_splits
from torch_geometric_patchy.training.tasks import read_targets

SPLIT = {"train": range(40), "validation": range(40, 50), "test": range(50, 60)}


def quick(dataset, models, **options):
    return compare(
        dataset, models, **{"epochs": 1, "folds": 2, "jobs": 1, "progress": False, **options}
    )


@pytest.fixture
def graphs():
    return generated_dataset(60)


class Mean(torch.nn.Module):
    seen: ClassVar[list] = []

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.lin = torch.nn.Linear(in_channels, out_channels)

    def forward(self, data):
        Mean.seen.append((self.training, data))
        return self.lin(global_mean_pool(data.x, data.batch))


def test_structure_beats_the_baseline_that_ignores_edges():
    results = quick(generated_dataset(160), ["patchy", "mlp"], epochs=15)
    patchy, mlp = results["results"].values()
    assert patchy["mean"] > 0.85 > 0.7 > mlp["mean"]
    gaps = np.subtract(patchy["folds"], mlp["folds"])
    assert patchy["differences"]["mlp"] == pytest.approx(
        {"mean": gaps.mean(), "stderr": abs(gaps[0] - gaps[1]) / 2}
    )
    assert json.loads(json.dumps(results)) == results
    assert f"{100 * patchy['mean']:.1f} ± {100 * patchy['std']:.1f}" in format_table(results)


@pytest.mark.parametrize("features", ["float", "integer", "none"])
@pytest.mark.parametrize(
    ("targets", "metric"), [("classes", "accuracy"), ("amounts", "mae"), ("tasks", "roc_auc")]
)
def test_every_model_learns_from_every_kind_of_data(features, targets, metric):
    """Rings and cliques differ in every feature, so a model that reads any gets them right."""
    graphs = []
    for i in range(60):
        kind, missing = i % 2, torch.nan if i % 5 == 0 else 1 - i % 2
        graph = from_nx((nx.complete_graph if kind else nx.cycle_graph)(5))
        graph.y = {
            "classes": torch.tensor([3 * kind - 1]),
            "amounts": torch.tensor([[1000.0 + 8 * kind, 2.5]]),
            "tasks": torch.tensor([[kind, missing]]),
        }[targets]
        codes = torch.full((5,), kind), torch.full((graph.num_edges,), kind)
        if features == "integer":
            graph.z, graph.edge_type = codes
        elif features == "float":
            graph.x, graph.edge_attr = (torch.eye(2)[each] for each in codes)
        graphs.append(graph)
    # With only two distinct graphs, a deep network of batch norms takes many steps to settle.
    is_slow = (features, metric) == ("integer", "mae")
    calm = {"head": "additive", "norm": "layer", "lr": 0.003}
    models = {name: named_model(name, **calm) for name in ("role", "patchy", *BASELINES)}
    models = {name: models.get(name, name) if is_slow else name for name in MODELS}
    models["pscn"] = named_model("pscn", lr=0.003, dropout=0.0)
    results = quick(graphs, models, splits=SPLIT, epochs=10 if features == "integer" else 4)
    assert results["settings"]["metric"] == metric
    assert results["dataset"]["degree_features"] == (features == "none")
    scores = {name: scores["mean"] for name, scores in results["results"].items()}
    # The best constant has an MAE of 2.
    assert max(scores.values()) < 1 if metric == "mae" else min(scores.values()) == 1, str(scores)


def test_patchy_tells_regular_graphs_apart_and_gin_cannot():
    graphs = [from_nx(nx.circulant_graph(13, [1, 2 + i % 2]), y=i % 2) for i in range(60)]
    results = quick(graphs, ["patchy", "gin"], splits=SPLIT, epochs=5)["results"]
    assert (results["patchy"]["mean"], results["gin"]["mean"]) == (1, 0.5)


def test_node_classification_uses_the_masks_or_makes_folds():
    data = from_nx(nx.planted_partition_graph(2, 60, 0.2, 0.01, seed=0), y=torch.arange(120) // 60)
    data.x = data.y.view(-1, 1) + 1.5 * torch.randn(120, 2)
    folded = quick(data, None, epochs=30)
    assert (folded["settings"]["level"], folded["settings"]["folds"]) == ("node", 2)
    assert (
        min(folded["results"][name]["mean"] for name in ("patchy", "gcn"))
        > folded["results"]["mlp"]["mean"] + 0.1
    )
    data.train_mask, data.val_mask, data.test_mask = (
        torch.arange(120) % 3 == part for part in range(3)
    )
    assert quick(data, ["field-logreg"])["settings"]["folds"] == 1
    with pytest.raises(ValueError, match="whole graphs"):
        quick(data, ["pscn"])


def test_test_graphs_are_seen_once_at_the_end_or_never(graphs):
    for i, graph in enumerate(graphs):
        graph.number = torch.tensor([i])
    for score_test in (True, False):
        Mean.seen.clear()
        quick(graphs, {"mine": Mean}, splits=SPLIT, epochs=3, score_test=score_test)
        assert {i for training, data in Mean.seen if training for i in data.number.tolist()} == set(
            SPLIT["train"]
        )
        with_test = [at for at, (_, data) in enumerate(Mean.seen) if data.number.max() >= 50]
        assert with_test == [len(Mean.seen) - 1] * score_test


def test_test_labels_change_no_choice(graphs):
    flipped = copy.deepcopy(graphs)
    for graph in flipped[50:]:
        graph.y = 1 - graph.y
    first, second = (
        quick(data, ["gin", "wl-svm"], splits=SPLIT, epochs=3, grid=True)["results"]
        for data in (graphs, flipped)
    )
    for name in first:
        assert all(
            first[name][key] == second[name][key] for key in ("chosen", "epochs", "validation")
        )
        assert first[name]["mean"] == pytest.approx(1 - second[name]["mean"])


def test_the_grid_keeps_the_best_setting(graphs):
    for graph in graphs:
        graph.x = graph.y.float().expand(graph.num_nodes, 1) * 2 - 1
    learner = Candidate(lambda context: Mean(1, 2), [{"lr": 1e-9}, {"lr": 0.5}])
    scores = quick(graphs, {"mine": learner}, grid=True, repeats=4, epochs=3)["results"]["mine"]
    assert (scores["chosen"], scores["mean"]) == ([1, 1], 1)
    assert np.shape(scores["repeats"]) == (2, 4)
    with pytest.raises(ValueError, match="grids of one size"):
        quick(graphs, {"mine": learner, "gcn": "gcn"}, grid=True)


def test_optimistic_takes_the_epoch_that_is_best_on_the_mean_of_the_test_folds():
    def run(curve):
        scores = Scores(0.5, curve[0], 1, 1, curve)._asdict()
        return [[{**scores, "seconds": 1, "cpu_seconds": 1}]]

    runs = [run([0.5, 0.9, 0.8]), run([0.6, 0.4, 0.7])]
    best = summarize(runs, [{}], 1)["optimistic"]
    assert (best["epoch"], best["folds"]) == (3, [0.8, 0.7])
    assert (best["mean"], best["std"]) == pytest.approx((0.75, 0.05))
    assert summarize(runs, [{}], -1)["optimistic"]["epoch"] == 1


def test_a_regression_reports_the_median_error_of_the_known_test_targets(graphs):
    assert "median_error" not in quick(graphs, ["mlp"])["results"]["mlp"]
    amounts = np.random.default_rng(0).standard_cauchy((len(graphs), 2))
    amounts[50:52, 0] = np.nan
    graphs = [
        copy.copy(graph).update({"y": torch.tensor(row).unsqueeze(0)})
        for graph, row in zip(graphs, amounts, strict=True)
    ]
    predicted = fit(graphs, "mlp", splits=SPLIT, epochs=1, progress=False).predict(graphs[50:])
    errors = np.abs(np.asarray(predicted) - amounts[50:]).ravel()
    results = quick(graphs, ["mlp", "wl-svm"], splits=SPLIT)["results"]
    assert results["mlp"]["median_error"] == pytest.approx(
        statistics.median(errors[~np.isnan(errors)]), rel=1e-4
    )
    assert 0 < results["wl-svm"]["median_error"] < results["wl-svm"]["mean"]
    unscored = quick(graphs, ["mlp"], splits=SPLIT, score_test=False)
    assert "median_error" not in unscored["results"]["mlp"]


def test_scaling_and_width_come_from_training_graphs():
    graphs = [featured(nx.path_graph(4 if i < 40 else 50), 2, seed=i) for i in range(60)]
    for i, graph in enumerate(graphs):
        graph.x[:, 0], graph.y = torch.arange(graph.num_nodes) % 2, i % 2
        graph.x[:, 1] += 5 if i < 40 else 1000
    problem, (split,) = read_problem(graphs, None, None), read_splits(SPLIT, 60)
    assert context_of(problem, split, 10).width == 4
    x = torch.cat(
        [graph.x for graph in scaled_graphs(problem, preprocessing_of(problem, split))[:40]]
    )
    assert x[:, 0].unique().tolist() == [0, 1]
    assert [x[:, 1].mean(), x[:, 1].std(correction=0)] == pytest.approx([0, 1], abs=1e-5)
    assert graphs[0].x[:, 1].mean() > 2


def test_folds_are_stratified_and_disjoint():
    y = (torch.arange(200) < 60).long()
    splits = make_splits(y, y, 10, seed=0)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(200))
    for split in splits:
        assert sorted(np.concatenate(split)) == list(range(200))
        assert (y[split.test].sum(), len(split.validation)) == (6, 18)
        assert y[split.validation].sum() in (5, 6)


def test_splits_files(tmp_path):
    file = tmp_path / "splits.json"
    file.write_text(
        json.dumps([{"test": [2], "model_selection": [{"train": [0], "validation": [1]}]}]),
        "utf-8-sig",
    )
    assert read_splits(file, 3) == [Split([0], [1], [2])]
    for text, cause in [
        ("{", "not JSON"),
        ("[]", "at least one"),
        ('[{"test": [1]}]', "must have the keys"),
        ('{"train": [0], "dev": [1], "test": [2]}', "must have the keys"),
        ('{"train": [0], "valid": [1], "test": [3]}', "index 3"),
        ('{"train": [0], "valid": [], "test": [2]}', "not empty"),
        ('{"train": [0, 2], "valid": [1], "test": [2]}', "example 2 twice"),
    ]:
        file.write_text(text)
        with pytest.raises(ValueError, match=cause):
            read_splits(file, 3)


def test_metrics_skip_missing_labels():
    y, out = torch.randint(2, (50, 2)).float(), torch.randn(50, 2)
    y[::3, 0] = torch.nan
    known = ~y[:, 0].isnan()
    task, _ = read_targets(y, None, None, False)
    assert task.score(out, y) == pytest.approx(
        (roc_auc_score(y[known, 0], out[known, 0]) + roc_auc_score(y[:, 1], out[:, 1])) / 2
    )
    assert task.loss(out, y) == task.loss(torch.where(y.isnan(), 9.0, out), y)
    task, classes = read_targets(y[:, 1:].long(), None, "roc_auc", False)
    assert task.score(out, classes) == pytest.approx(roc_auc_score(classes, out[:, 1] - out[:, 0]))


def test_a_run_resumes_only_from_the_same_settings_data_and_model(graphs, tmp_path):
    def run(data=graphs, model="mlp", **options):
        return quick(data, {"m": model}, resume=tmp_path, **options)

    first, again = run(), run()
    assert (first["reused_runs"], again["reused_runs"]) == (0, 2)
    assert again["results"] == first["results"]
    other_data = copy.deepcopy(graphs)
    other_data[7].x[0] = other_data[7].x[0].roll(1)
    changed = [
        run(other_data),
        run(seed=1),
        run(epochs=2),
        run(folds=3),
        run(model=named_model("mlp", dropout=0.4)),
    ]
    assert [results["reused_runs"] for results in changed] == [0] * len(changed)


def test_a_failed_fold_fails_the_run(graphs):
    with pytest.raises(RuntimeError, match=r"'mine' failed on fold 1.*must return shape"):
        quick(graphs, {"mine": lambda a, b: Mean(a, b + 1)})
    with pytest.raises(RuntimeError, match="diverged"):
        quick(graphs, {"m": named_model("gcn", lr=1e30, norm=None)})


@pytest.mark.parametrize("name", ["pscn", "patchy", "gcn"])
def test_a_misspelled_setting_is_refused(graphs, name):
    with pytest.raises(TypeError, match="droput"):
        quick(graphs, {"m": named_model(name, droput=0.2)})


def test_bad_data_is_refused(graphs):
    def changed(**attributes):
        return [*graphs[:5], copy.copy(graphs[5]).update(attributes), *graphs[6:]]

    stale = [PatchySAN()(graph).subgraph(torch.arange(9)) for graph in graphs]
    for data, cause in [
        ([], "empty"),
        (stale, "Graph 0: .*changed after the fields were made"),
        (changed(y=None), "Graph 5: It has no target"),
        (changed(x=graphs[5].x / 0), "Graph 5: 'x' has NaN"),
        (changed(y=torch.tensor([0, 1])), "same size"),
    ]:
        with pytest.raises(ValueError, match=cause):
            quick(data, ["mlp"])
    with pytest.raises(ValueError, match="one of 'role'"):
        quick(graphs, ["resnet"])
    with pytest.raises(TypeError, match="fresh network"):
        quick(graphs, {"mine": Mean(3, 2)})


def test_the_callers_random_state_and_graphs_are_left_alone(graphs):
    state, before = torch.get_rng_state(), [graph.to_dict() for graph in graphs]
    quick(graphs, ["patchy"])
    assert torch.get_rng_state().equal(state)
    assert all(
        graph.to_dict().keys() == old.keys() and graph.y is old["y"]
        for graph, old in zip(graphs, before, strict=True)
    )


def test_the_baselines_compute_what_pygs_layers_do():
    data = featured(nx.gnm_random_graph(30, 90, seed=0, directed=True), 4)
    for name in ("gcn", "cheb", "gin", "sage"):
        ours = baselines.new_layer(name, 4, None, 4)
        theirs = {
            "gcn": GCNConv(4, 4),
            "sage": SAGEConv(4, 4),
            "cheb": ChebConv(4, 4, 3),
            "gin": GINConv(copy.deepcopy(getattr(ours, "nn", None))),
        }[name]
        theirs.load_state_dict(ours.state_dict())
        shared = baselines.Edges(data.edge_index, 30, torch.float)
        edges = shared if name in ("gcn", "cheb") else data.edge_index
        outs = [ours(data.x.requires_grad_(), edges), theirs(data.x, data.edge_index)]
        torch.testing.assert_close(
            *((out, torch.autograd.grad(out.square().sum(), data.x)) for out in outs),
            rtol=1e-4,
            atol=1e-4,
        )


def test_wl_features_give_the_kernel_of_networkx_hashes(graphs):
    counts = []
    for graph in graphs[:12]:
        plain = nx.Graph(graph.edge_index.t().tolist())
        nx.set_node_attributes(plain, dict(enumerate(graph.x.argmax(1).tolist())), "atom")
        hashes = nx.weisfeiler_lehman_subgraph_hashes(
            plain, node_attr="atom", iterations=2, include_initial_labels=True
        )
        counts.append([pair for row in hashes.values() for pair in enumerate(row)])
    features = wl_features(read_problem(graphs[:12], None, None).graphs, 2)
    assert (features @ features.T).toarray().tolist() == [
        [sum(map(b.count, a)) for b in counts] for a in counts
    ]


def test_degree_features():
    features = degree_features(from_nx(nx.star_graph(128)).edge_index, 130)
    assert features[[0, 1, 129], :-1].argmax(1).tolist() == [72, 1, 0]
    assert features[0, -1] == pytest.approx(np.log(129))
