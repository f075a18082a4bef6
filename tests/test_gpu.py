"""Everything that users can put on a GPU, held against the same thing on the CPU."""

import copy
import io
import subprocess
import sys

import networkx as nx
import pytest
import torch
from graphs import featured, inputs, random_graph
from matplotlib import pyplot
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader

from torch_geometric_patchy import (
    PSCN,
    PatchyConv,
    PatchyLoader,
    PatchyNet,
    PatchySAN,
    RoleConv,
    RoleNet,
    check_patches,
    compare,
    compare_labelings,
    fit,
    gather_patch_edges,
    gather_patches,
    load,
    viz,
)
from torch_geometric_patchy.choices import MODELS
from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.datasets import generated_dataset
from torch_geometric_patchy.pyg.datasets import as_in_memory

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

QUICK = {"folds": 2, "epochs": 1, "jobs": 1, "progress": False}
DAMPED = {"neighbors": True, "normalize": True, "root_weight": True}
NETWORKS = {
    "plain": lambda: PatchyConv(3, 4),
    "neighbors": lambda: PatchyConv(3, 4, neighbors=True),
    "hops": lambda: PatchyConv(3, 4, num_hops=2, attention=True),
    "bases": lambda: PatchyConv(3, 1, num_bases=2),
    "stack": lambda: PatchyNet(3, 8, 2, 2, edge_dim=2, **DAMPED).eval(),
    "role": lambda: RoleConv(3, 4, k=10),
    "role stack": lambda: RoleNet(3, 8, 2, 2, k=10, edge_dim=2).eval(),
    "pre-norm": lambda: RoleNet(3, 8, 2, 2, k=10, block="pre_norm", norm="layer").eval(),
    "pscn": lambda: PSCN(3, 2, 12, edge_dim=2).eval(),
}


def on_gpu(data):
    return copy.copy(data).cuda()


def graphs_for(model, count=6):
    transform = PatchySAN(edges=True, roles=True, width=12 if isinstance(model, PSCN) else None)
    return [
        transform(featured(nx.gnm_random_graph(9 + seed, 20, seed=seed), 3, 2, seed))
        for seed in range(count)
    ]


def output_and_gradients(model, data):
    x = data.x.clone().requires_grad_()
    out = model(x, *inputs(data, model)[1:])
    return out, *torch.autograd.grad(out.square().sum(), [x, *model.parameters()])


def assert_same_fields(found, expected):
    assert all(value.is_cuda for value in found.patches.values())
    torch.testing.assert_close(found.patches, expected.patches, check_device=False)
    check_patches(found)


@pytest.fixture(params=NETWORKS)
def model(request):
    return NETWORKS[request.param]()


@pytest.mark.parametrize(
    "options",
    [
        {"edges": True, "roles": True},
        {"width": 5, "use_attributes": True, "labeling": "pagerank"},
        {"labeling": lambda data: data.x[:, 0]},
        {"labeling": lambda data: data.x[:, 0], "scope": "field"},
    ],
)
def test_the_transform_gives_the_same_fields(options):
    transform = PatchySAN(4, **options)
    for data in map(random_graph, range(30)):
        assert_same_fields(transform(on_gpu(data)), transform(data))
    graphs = [featured(nx.gnm_random_graph(9, 14, seed=seed), 3, 2) for seed in range(4)]
    batch = Batch.from_data_list(graphs)
    assert_same_fields(transform(on_gpu(batch)), transform(batch))
    assert_same_fields(transform(on_gpu(batch))[2], transform(graphs[2]))
    stored = transform.transform_dataset(as_in_memory(graphs).to("cuda"))
    assert_same_fields(next(iter(DataLoader(stored, 4))), transform(batch))


def test_roles_are_found_for_edges_on_the_gpu():
    data, conv = featured(nx.karate_club_graph()), RoleConv(3, 4)
    weight = torch.rand(data.num_edges)
    expected, moved = conv(data.x, data.edge_index, edge_weight=weight), on_gpu(data)
    out = conv.cuda()(moved.x, moved.edge_index, edge_weight=weight.cuda())
    torch.testing.assert_close(out.cpu(), expected)


def test_sparse_adjacency_matrices():
    data, conv = featured(nx.karate_club_graph()), PatchyConv(3, 4, **DAMPED)
    expected = conv(*inputs(PatchySAN()(data)))
    moved = on_gpu(data)
    edges = moved.pop("edge_index")
    moved.adj_t = torch.sparse_coo_tensor(edges.flip(0), edges[0] * 0 + 1.0).to_sparse_csr()
    out = conv.cuda()(moved.x, moved.adj_t, PatchySAN()(moved).patches)
    torch.testing.assert_close(out.cpu(), expected)


def test_the_tensors_of_the_fields():
    def tensors(data):
        edges = (gather_patch_edges(*inputs(data)[1:3], attr) for attr in (None, data.edge_attr))
        return gather_patches(data.x, data.patches), *edges

    for data in map(PatchySAN(4, edges=True), map(random_graph, range(30))):
        torch.testing.assert_close(tensors(on_gpu(data)), tensors(data), check_device=False)


def test_outputs_and_gradients_through_a_pinned_loader(model):
    (batch,) = DataLoader(graphs_for(model), 6, pin_memory=True)
    assert all(value.is_pinned() for value in batch.patches.values() if value.numel())
    batch = batch.apply(torch.Tensor.double, "x", "edge_attr")
    expected = output_and_gradients(model.double(), batch)
    found = output_and_gradients(model.cuda(), batch.to("cuda", non_blocking=True))
    torch.testing.assert_close(found, expected, check_device=False)


def test_a_training_step_never_waits_for_the_device(model):
    batch = Batch.from_data_list(graphs_for(model)).cuda()
    model.cuda().train()
    torch.cuda.set_sync_debug_mode("error")
    try:
        results = output_and_gradients(model, batch)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(value.isfinite().all() for value in results)


@pytest.fixture
def deterministic(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def test_deterministic_mode_repeats_every_bit(model, deterministic):
    batch = Batch.from_data_list(graphs_for(model, 200)).cuda()
    first, second = (output_and_gradients(model.cuda(), batch) for _ in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast(model, dtype):
    batch = Batch.from_data_list(graphs_for(model))
    expected = model(*inputs(batch, model))
    with torch.autocast("cuda", dtype):
        out, *gradients = output_and_gradients(model.cuda(), batch.cuda())
    assert out.dtype == dtype
    assert all(gradient.isfinite().all() for gradient in gradients)
    torch.testing.assert_close(out.float().cpu(), expected, rtol=0.05, atol=0.05)


def test_compile(model):
    torch.compiler.reset()
    compiled = torch.compile(model.cuda(), fullgraph=True, dynamic=True)
    for count in (19, 17):
        batch = Batch.from_data_list(graphs_for(model, count)).cuda()
        found, expected = (output_and_gradients(run, batch) for run in (compiled, model))
        torch.testing.assert_close(found, expected, rtol=5e-3, atol=5e-3)


def test_stale_fields_stop_the_program_and_name_the_cause():
    """A failed assertion leaves the device unusable, so this needs a process of its own."""
    program = """
from torch_geometric.datasets import KarateClub
from torch_geometric_patchy import PatchyConv, PatchySAN
data = PatchySAN()(KarateClub()[0]).cuda()
print(PatchyConv(34, 2).cuda()(data.x, 5 * data.edge_index % 34, data.patches))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode != 0
    assert "Apply PatchySAN after" in done.stdout + done.stderr


def test_the_loader_of_a_large_graph():
    data = PatchySAN(4, edges=True)(featured(nx.gnm_random_graph(200, 400, seed=0), 3, 2))
    model = PatchyNet(3, 8, 2, 2, 4, 2, pool=None).eval()
    whole, targets = model(*inputs(data)), torch.arange(200) % 3 == 0
    outs = [
        model.cuda()(*inputs(part))[: part.batch_size]
        for part in PatchyLoader(data.cuda(), 2, targets.cuda(), batch_size=16)
    ]
    torch.testing.assert_close(torch.cat(outs).cpu(), whole[targets])


def test_compare_learns():
    options = {**QUICK, "epochs": 15, "jobs": 2, "device": "cuda"}
    patchy, mlp = compare(generated_dataset(160), ["patchy", "mlp"], **options)["results"].values()
    assert patchy["mean"] > 0.85 > 0.7 > mlp["mean"]


@pytest.mark.parametrize("targets", [[1], [2.5, -1.0], [0.0, 1.0]])
def test_compare_trains_every_model_for_every_task(targets):
    graphs = generated_dataset(40)
    for i, graph in enumerate(graphs):
        graph.y = (i % 2 - torch.tensor([targets])).abs()
    split = {"train": range(20), "validation": range(20, 30), "test": range(30, 40)}
    results = compare(graphs, MODELS, splits=split, device="cuda", **QUICK)["results"]
    assert all(0 <= results[name]["mean"] < 2 for name in MODELS)


def coded_graphs():
    """Integer codes, as molecules have. The target counts the nodes with the code 0."""
    graphs = [featured(nx.gnm_random_graph(8, 9, seed=seed), 1, 1, seed) for seed in range(120)]
    for graph in graphs:
        graph.x, graph.edge_attr = (graph.x > 0).long(), (graph.edge_attr > 0).long()
        graph.y = (graph.x == 0).sum().view(1) + 0.5
    return graphs


@pytest.mark.parametrize(
    "name, changes",
    [
        ("role", {}),
        ("role", {"block": "pre_norm", "norm": "layer", "head": "additive", "pool": "sum"}),
        ("role", {"head": "wide", "matmul_precision": "medium"}),
        ("patchy", {}),
        ("gine-rwse", {}),
    ],
)
def test_a_predictor_from_the_gpu_predicts_and_explains_alike_on_the_cpu(name, changes, tmp_path):
    graphs = coded_graphs()
    predictor = fit(graphs, named_model(name, **changes), epochs=15, device="cuda", progress=False)
    assert predictor.scores["test"] < 0.7  # The best constant has 1.1.
    predictor.save(tmp_path / "m.pt")
    on_cpu, close = load(tmp_path / "m.pt"), {"rtol": 1e-3, "atol": 1e-3}
    predictor.to("cuda")
    for given in (graphs[:9], list(map(on_gpu, graphs[:9]))):
        torch.testing.assert_close(predictor.predict(given), on_cpu.predict(graphs[:9]), **close)
    for graph in (graphs[0], on_gpu(graphs[0])):
        torch.testing.assert_close(predictor.explain(graph), on_cpu.explain(graphs[0]), **close)


@pytest.mark.parametrize("within, between", [(0.3, 0.01), (0.01, 0.3)])
def test_fit_learns_nodes_with_like_and_unlike_neighbors(within, between):
    data = featured(nx.planted_partition_graph(2, 40, within, between, seed=0))
    data.y = torch.arange(80) // 40
    data.x += data.y.view(-1, 1)
    predictor = fit(data, epochs=40, device="cuda", progress=False)
    assert (predictor.predict(data).argmax(1) == data.y).float().mean() > 0.9


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, deterministic, interrupt_second_epoch):
    graphs, options = coded_graphs(), {"epochs": 4, "device": "cuda"}
    expected = fit(graphs, **options).predict(graphs)
    interrupt_second_epoch()
    with pytest.raises(KeyboardInterrupt):
        fit(graphs, resume=tmp_path, **options)
    assert fit(graphs, resume=tmp_path, **options).predict(graphs).equal(expected)


@pytest.mark.parametrize("given", ["masks", "splits"])
def test_compare_takes_data_and_splits_that_are_on_the_gpu(given):
    data = featured(nx.gnm_random_graph(60, 200, seed=0))
    data.y = (data.x[:, 0] > 0).long()
    data.train_mask, data.val_mask, data.test_mask = (torch.arange(60) % 3 == i for i in range(3))

    def run(data, device):
        split = {"train": data.train_mask, "val": data.val_mask, "test": data.test_mask}
        splits = split if given == "splits" else None
        return compare(PatchySAN()(data), ["patchy"], splits=splits, device=device, **QUICK)

    expected = run(data, "cpu")
    assert (
        run(on_gpu(data), "cpu")["results"]["patchy"]["folds"]
        == (expected["results"]["patchy"]["folds"])
    )
    assert run(on_gpu(data), "cuda")["dataset"] == expected["dataset"]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_callers_random_state_is_left_alone(device, tmp_path):
    graphs = generated_dataset(40)
    torch.rand(3, device="cuda")
    state = torch.cuda.get_rng_state()
    compare(graphs, ["patchy"], device=device, resume=tmp_path, **QUICK)
    assert torch.cuda.get_rng_state().equal(state)
    compare_labelings([copy.copy(graph).to(device) for graph in graphs], ["random"], num_pairs=9)
    assert torch.cuda.get_rng_state().equal(state)


@pytest.mark.parametrize("scope", ["graph", "field"])
def test_labelings_compare_alike(scope):
    data = featured(nx.karate_club_graph())
    labelings = {"wl": "wl", "random": "random", "own": lambda graph: graph.x[:, 0]}
    found, expected = (
        compare_labelings(graph, labelings, num_pairs=50, scope=scope)
        for graph in (on_gpu(data), data)
    )
    assert found == expected


@pytest.mark.parametrize("picture", ["field", "motifs", "filters"])
def test_pictures_are_the_same(picture):
    conv = PatchyConv(3, 2).double()

    def pixels(data):
        figure = {
            "field": lambda: viz.plot_field(data, 5),
            "motifs": lambda: viz.plot_motifs(data, units=1),
            "filters": lambda: viz.plot_filters(conv.to(data.x.device), [data]),
        }[picture]()
        figure.savefig(file := io.BytesIO(), format="rgba")
        pyplot.close(figure)
        return file.getvalue()

    data = PatchySAN()(featured(nx.karate_club_graph(), dtype=torch.float64))
    assert pixels(on_gpu(data)) == pixels(data)
