import copy
import socket
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import sample_tables
import torch
from graphs import featured, from_nx
from sklearn import metrics
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader
from torch_geometric.utils import from_smiles

from torch_geometric_patchy import PatchyNet, PatchySAN, Predictor, compare, fit, load
from torch_geometric_patchy.choices import NETWORKS
from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.datasets import generated_dataset
from torch_geometric_patchy.training.batches import Batches
from torch_geometric_patchy.training.tasks import read_targets

SPLIT = {"train": range(40), "validation": range(40, 50), "test": range(50, 60)}
QUICK = {"epochs": 2, "progress": False}


def measured_graphs():
    """Features and targets far from the unit scale, so that a lost scaling shows."""
    graphs = [featured(nx.gnm_random_graph(6 + i % 5, 9, seed=i), 3, 2, i) for i in range(60)]
    for graph in graphs:
        graph.y = 500 + 20 * graph.x[:, :2].sum(0, keepdim=True)
        graph.x, graph.edge_attr = 30 * graph.x + 100, graph.edge_attr - 7
    return graphs


def coded_graphs():
    graphs = [from_smiles(row[0]) for row in sample_tables.molecule_rows()[::2]]
    return [graph.update({"y": torch.tensor([10 * (i % 3)])}) for i, graph in enumerate(graphs)]


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("make", [measured_graphs, coded_graphs])
def test_the_saved_predictor_scores_what_compare_reported(name, make, tmp_path):
    graphs = make()
    reported = compare(graphs, [name], splits=SPLIT, jobs=1, **QUICK)["results"][name]
    fit(graphs, name, splits=SPLIT, **QUICK).save(tmp_path / "m.pt")
    torch.load(tmp_path / "m.pt", weights_only=True)
    predictor = load(tmp_path / "m.pt")
    assert predictor.scores["test"] == reported["mean"]
    predicted, y = predictor.predict(graphs[50:]), torch.cat([graph.y for graph in graphs[50:]])
    if make is coded_graphs:
        score = (torch.tensor(predictor.classes)[predicted.argmax(1)] == y).float().mean()
        torch.testing.assert_close(predicted.sum(1), torch.ones(10))
        by_smiles = predictor.predict([graph.smiles for graph in graphs[50:]])
        torch.testing.assert_close(by_smiles, predicted, rtol=1e-4, atol=1e-5)
    else:
        score = (predicted - y).abs().mean()
    assert score == pytest.approx(reported["mean"], rel=1e-4)
    for given in (graphs[50], Batch.from_data_list(graphs[50:52]), PatchySAN(3)(graphs[50])):
        torch.testing.assert_close(predictor.predict(given)[0], predicted[0], rtol=1e-4, atol=1e-5)


def test_without_a_split_it_is_a_fold_of_compare():
    graphs = measured_graphs()
    reported = compare(graphs, ["gcn"], folds=3, jobs=1, **QUICK)["results"]["gcn"]["folds"]
    assert fit(graphs, "gcn", folds=3, fold=2, **QUICK).scores["test"] == reported[2]


def test_a_task_on_nodes_gets_the_node_recipe_without_being_told():
    data = from_nx(nx.planted_partition_graph(2, 40, 0.3, 0.01, seed=0), y=torch.arange(80) // 40)
    data.x = data.y.view(-1, 1) + torch.randn(80, 2)
    predictor = fit(data, named_model("patchy", k=5), epochs=30, progress=False)
    assert predictor.setup.setting == named_model("patchy", on_nodes=True, k=5).grid[0]
    assert (predictor.predict(data).argmax(1) == data.y).float().mean() > 0.9
    with pytest.raises(ValueError, match="whole graphs"):
        fit(data, "pscn")


@pytest.mark.parametrize("name", ["role", "pscn", "gin"])
def test_categories_that_training_never_saw_get_a_prediction(name):
    graphs = coded_graphs()
    graphs[55].x[0, 0] = 53
    predictor = fit(graphs, name, splits=SPLIT, **QUICK)
    predicted = predictor.predict(["C[N+](C)(C)C", "[U+9]", "C#C", "O", "oops"])
    assert predicted.isfinite().all(1).tolist() == [True, True, True, True, False]
    if name != "pscn":
        # Whether some other split had that element makes no difference.
        assert predictor.predict("CI").equal(predictor.predict("C[At]"))


def test_other_features_are_refused():
    predictor, graphs = fit(measured_graphs(), "gcn", **QUICK), measured_graphs()[:2]
    for change, message in [
        ({"x": graphs[1].x[:, :2]}, "Graph 1: .*3 columns of floats in 'x'.* has 2 columns"),
        ({"x": graphs[1].x.long().abs()}, "integer codes"),
        ({"edge_attr": None}, "'edge_attr', but this graph has none"),
    ]:
        with pytest.raises(ValueError, match=message):
            predictor.predict([graphs[0], copy.copy(graphs[1]).update(change)])
    with pytest.raises(ValueError, match="trained on 3 columns"):
        predictor.predict("CCO")
    assert predictor.predict([]).shape == (0, 2)


def test_a_network_of_ones_own_loads_with_its_code(tmp_path):
    def build(in_channels, out_channels):
        return PatchyNet(in_channels, 8, 1, out_channels, k=4)

    graphs, file = measured_graphs(), tmp_path / "m.pt"
    for model in (build, named_model("patchy", labeling=lambda graph: graph.x[:, 0])):
        predictor = fit(graphs, model, k=4, **QUICK)
        predictor.save(file)
        assert load(file, model).predict(graphs).equal(predictor.predict(graphs))
        with pytest.raises(ValueError, match="network of your own"):
            load(file)


def test_other_files_are_refused(tmp_path):
    file = tmp_path / "m.pt"
    fit(measured_graphs(), "mlp", **QUICK).save(file)
    whole, stored = file.read_bytes(), torch.load(file)
    for content in (whole[: len(whole) // 2], b"", b"smiles,y\n"):
        file.write_bytes(content)
        with pytest.raises(ValueError, match="not a file that a predictor saved"):
            load(file)
    torch.save({**stored, "patchy_predictor": 2}, file)
    with pytest.raises(ValueError, match="newer"):
        load(file)


@pytest.mark.parametrize("make", [measured_graphs, coded_graphs])
def test_an_interrupted_run_ends_as_one_that_was_not(make, tmp_path, interrupt_second_epoch):
    graphs, options = make(), {"epochs": 5, "progress": False}
    expected = fit(graphs, **options).predict(graphs)
    saved = interrupt_second_epoch()
    with pytest.raises(KeyboardInterrupt):
        fit(graphs, resume=tmp_path, **options)
    resumed = fit(graphs, resume=tmp_path, **options)
    assert saved == [1, 2, 3, 4, 5]
    assert resumed.predict(graphs).equal(expected)
    resumed.checkpoint.write_bytes(resumed.checkpoint.read_bytes()[:999])
    assert fit(graphs, resume=tmp_path, **options).predict(graphs).equal(expected)
    assert fit(graphs, resume=tmp_path, seed=1, **options).checkpoint != resumed.checkpoint


def test_two_processes_train_as_one_does(tmp_path, monkeypatch):
    """Without batch norm and dropout, halving each batch changes only the rounding."""
    (tmp_path / "train.py").write_text("""
import os, torch
from torch_geometric_patchy import fit
from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.datasets import generated_dataset
split = {"train": range(64), "validation": range(64, 70), "test": range(70, 80)}
model = named_model("role", norm="layer", dropout=0.0, block="post_norm", head="linear")
predictor = fit(generated_dataset(80), model, splits=split, epochs=2, resume="runs")
predictor.save(f"{os.environ.get('RANK', 'alone')}.pt")
""")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = (
        f"-m torch.distributed.run --nproc_per_node 2 --master_addr 127.0.0.1 --master_port {port}"
    )
    subprocess.run([sys.executable, *torchrun.split(), "train.py"], check=True, timeout=300)
    exec((tmp_path / "train.py").read_text(), {})
    first, second, alone = (load(f"{n}.pt").predict(generated_dataset(9)) for n in (0, 1, "alone"))
    assert first.equal(second)
    torch.testing.assert_close(first, alone, rtol=0, atol=2e-3)


def test_a_recipe_serves_a_loop_of_ones_own():
    graphs = generated_dataset(120)
    setup = named_model("role").setup(graphs[:90])
    loader = DataLoader(list(map(setup.transform, graphs[:90])), 15, shuffle=True)
    optimization = setup.optimization(10 * len(loader))
    for batch in (batch for _ in range(10) for batch in loader):
        optimization.step(setup.loss(batch))
    optimization.take_average()
    setup.refresh_batch_norms(loader)
    predicted = Predictor(setup).predict(graphs[90:]).argmax(1)
    assert (predicted == torch.cat([graph.y for graph in graphs[90:]])).float().mean() > 0.9


def test_cut_batches_equal_pygs():
    graphs = [
        *measured_graphs()[:9],
        featured(nx.empty_graph(1), 3, 2).update({"y": torch.ones(1, 2)}),
    ]
    dataset = PatchySAN(edges=True, roles=True).transform_dataset(graphs)
    keys = ["x", "edge_index", "edge_attr", "patches", "batch", "num_graphs"]
    for ids in ([9], [3, 9, 0, 3]):
        cut, expected = Batches(dataset, keys)(np.array(ids)), Batch.from_data_list(dataset[ids])
        assert not isinstance(cut, Batch)
        torch.testing.assert_close(
            *([getattr(b, key) for key in [*keys, "y"]] for b in (cut, expected))
        )


def test_parameters_size_every_network_to_the_budget():
    results = compare(coded_graphs(), NETWORKS, splits=SPLIT, parameters=50_000, jobs=1, **QUICK)
    assert all(44_000 < scores["parameters"] <= 50_000 for scores in results["results"].values())
    with pytest.raises(ValueError, match="parameters or more, not 10"):
        fit(coded_graphs(), parameters=10)


def test_the_metrics_are_scikit_learns():
    out, classes, flags = torch.randn(60, 3), torch.randint(3, (60, 1)), torch.rand(60, 3).round()

    def score(y, metric, out=out):
        task, targets = read_targets(y, None, metric, False)
        return pytest.approx(task.score(out, targets), rel=1e-5)

    assert score(out + flags, "rmse") == metrics.mean_squared_error(out + flags, out) ** 0.5
    assert score(flags, "average_precision") == metrics.average_precision_score(flags, out)
    assert score(classes, "macro_f1") == metrics.f1_score(classes, out.argmax(1), average="macro")
    two = classes % 2
    expected = metrics.average_precision_score(two, out[:, 1] - out[:, 0])
    assert score(two, "average_precision", out[:, :2]) == expected
    expected = metrics.f1_score(two, out[:, 0] > 0, average="macro")
    assert score(two.float(), "macro_f1", out[:, :1]) == expected
