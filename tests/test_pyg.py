"""The package among the other parts of PyG and torch."""

import copy
import io
import pickle

import networkx as nx
import pytest
import torch
import torch_geometric.transforms as T
from graphs import featured, index_of, inputs
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch, Data, InMemoryDataset, OnDiskDataset
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.loader import DataLoader, DenseDataLoader
from torch_geometric.nn import GCNConv, Sequential, global_mean_pool, to_hetero
from torch_geometric.utils import dropout_edge

from torch_geometric_patchy import (
    PSCN,
    PatchyConv,
    PatchyNet,
    PatchySAN,
    RoleConv,
    RoleNet,
    check_patches,
    gather_patch_edges,
    patch_index,
)


def graphs(count=4, **options):
    plain = [
        featured(nx.gnm_random_graph(9 + seed, 14, seed=seed), 3, 2, seed) for seed in range(count)
    ]
    return list(map(PatchySAN(edges=True, roles=True, **options), plain))


def network():
    options = {"neighbors": True, "normalize": True, "root_weight": True}
    return PatchyNet(3, 8, 2, 2, edge_dim=2, **options).eval()


def test_sequential_mixes_with_gcn_and_pools():
    model = Sequential(
        "x, edge_index, patches, batch",
        [
            (PatchyConv(-1, 8), "x, edge_index, patches -> x"),
            torch.nn.ReLU(),
            (GCNConv(8, 8), "x, edge_index -> x"),
            (PatchyConv(8, 2), "x, edge_index, patches -> x"),
            (global_mean_pool, "x, batch -> x"),
        ],
    )
    (batch,) = DataLoader(graphs(), 4)
    together = model(batch.x, batch.edge_index, batch.patches, batch.batch)
    torch.testing.assert_close(
        together, torch.cat([model(g.x, g.edge_index, g.patches, None) for g in graphs()])
    )


@pytest.mark.parametrize("count", [1, 4])
def test_datasets_in_memory_and_on_disk(tmp_path, count):
    InMemoryDataset.save(graphs(count), str(tmp_path / "data.pt"))
    torch.load(tmp_path / "data.pt", weights_only=True)
    in_memory, on_disk = InMemoryDataset(), OnDiskDataset(str(tmp_path))
    in_memory.load(str(tmp_path / "data.pt"))
    on_disk.extend(graphs(count))
    model = network()
    for dataset in (in_memory, on_disk):
        (batch,) = DataLoader(dataset, 4)
        check_patches(batch)
        assert model(*inputs(batch, model)).equal(
            model(*inputs(Batch.from_data_list(graphs(count))))
        )


def test_models_save_pickle_and_copy():
    model, data, file = network(), graphs()[0], io.BytesIO()
    torch.save({"weights": model.state_dict(), "data": data.to_dict()}, file)
    saved = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    restored = network()
    restored.load_state_dict(saved["weights"])
    for twin in (restored, pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert twin(*inputs(Data(**saved["data"]))).equal(model(*inputs(data)))


def stale(data, model):
    x, edge_index, patches, edge_attr = inputs(data, model)
    return x, torch.randperm(len(x))[edge_index], patches, edge_attr


MODELS = [
    (None, network),
    (None, lambda: PatchyConv(3, 4, num_hops=2, attention=True)),
    (None, lambda: PatchyConv(3, 4, num_bases=2)),
    (None, lambda: RoleConv(3, 4, k=10)),
    (None, lambda: RoleNet(3, 8, 2, 2, k=10, edge_dim=2).eval()),
    (12, lambda: PSCN(3, 2, 12, edge_dim=2).eval()),
]


@pytest.mark.parametrize(("width", "build"), MODELS)
def test_compile_makes_one_graph_for_all_sizes(width, build):
    torch.compiler.reset()
    model = build()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for count in (19, 17):
        batch = Batch.from_data_list(graphs(count, width=width))
        batch.x.requires_grad_()
        with torch._dynamo.config.patch(error_on_recompile=count == 17):
            outs = [run(*inputs(batch, model)) for run in (compiled, model)]
        torch.testing.assert_close(
            *((out, torch.autograd.grad(out.sum(), batch.x)) for out in outs), rtol=1e-4, atol=1e-4
        )
    with pytest.raises(RuntimeError, match="Apply PatchySAN after"):
        compiled(*stale(batch, model))


@pytest.mark.parametrize("layer", [PatchyConv, RoleConv])
@torch.no_grad()
def test_the_default_backend_keeps_the_check_for_stale_fields(layer):
    conv, batch = layer(3, 4, k=10), Batch.from_data_list(graphs())
    compiled = torch.compile(conv, fullgraph=True)
    torch.testing.assert_close(compiled(*inputs(batch, conv)), conv(*inputs(batch, conv)))
    with pytest.raises(RuntimeError, match="Apply PatchySAN after"):
        compiled(*stale(batch, conv))


@pytest.mark.parametrize(("width", "build"), MODELS)
def test_export(width, build):
    model, (first, second) = (
        build(),
        (Batch.from_data_list(graphs(count, width=width)) for count in (3, 5)),
    )
    free = torch.export.Dim.AUTO
    given = inputs(first, model)
    of_edges = None if given[3] is None else {0: free}
    shapes = {0: free}, {1: free}, {key: {0: free} for key in first.patches}, of_edges
    exported = torch.export.export(model, given, dynamic_shapes=shapes).module()
    torch.testing.assert_close(
        exported(*inputs(second, model)), model(*inputs(second, model)), rtol=1e-4, atol=1e-4
    )


@pytest.mark.parametrize(("width", "build"), MODELS)
def test_forward_reads_no_value_from_the_device(width, build):
    """Tensors on the meta device have no values, so any host sync would raise."""
    batch, model = Batch.from_data_list(graphs(width=width)), build()
    shape = model(*inputs(batch, model)).shape
    out = model.to("meta")(*inputs(batch.to("meta"), model))
    assert (out.device.type, out.shape) == ("meta", shape)


@pytest.mark.parametrize(("width", "build"), MODELS)
@pytest.mark.parametrize("precision", [torch.float64, torch.bfloat16, "autocast"])
def test_other_precisions(width, build, precision):
    model, batch = build(), Batch.from_data_list(graphs(width=width))
    expected = model(*inputs(batch, model))
    if precision != "autocast":
        model, batch = model.to(precision), batch.apply(lambda t: t.to(precision), "x", "edge_attr")
    with torch.autocast("cpu", enabled=precision == "autocast"):
        out = model(*inputs(batch, model))
    out.sum().backward()
    assert out.dtype == (torch.bfloat16 if precision == "autocast" else precision)
    torch.testing.assert_close(out.float(), expected, rtol=0.05, atol=0.05)


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    "build",
    [
        lambda: PatchyConv(3, 4, edge_dim=2),
        lambda: PatchyConv(3, 4, num_hops=2),
        lambda: PatchyConv(3, 4, neighbors=True),
        lambda: PatchyConv(3, 4, neighbors=True, normalize=True),
        lambda: PatchyNet(3, 4, 1, 2, norm=None).eval(),
        lambda: RoleConv(3, 4, k=10, edge_dim=2),
    ],
)
def test_half_precision_loses_no_terms_at_a_hub(device, dtype, build):
    data = PatchySAN(edges=True, roles=True)(featured(nx.star_graph(5000), edge_dim=2)).to(device)
    model = build().to(device)
    for weight in model.parameters():
        torch.nn.init.uniform_(weight, 0.01, 0.1)  # One sign, so that nothing cancels.

    def run(precision):
        x, edge_attr = (v.abs().to(precision).requires_grad_() for v in (data.x, data.edge_attr))
        with torch.autocast(device, dtype, enabled=precision == dtype):
            out = model(*inputs(copy.copy(data).update({"x": x, "edge_attr": edge_attr}), model))
        gradients = torch.autograd.grad(out.sum(), [x, edge_attr], materialize_grads=True)
        return [value.float() for value in (out, *gradients)]

    torch.testing.assert_close(run(dtype), run(torch.float32), rtol=0.03, atol=1e-4)


@pytest.mark.parametrize(
    ("build", "is_stored"),
    [
        (lambda: PatchyConv(3, 2, neighbors=True), True),
        (lambda: RoleConv(3, 32, k=10), True),
        (lambda: RoleConv(3, 2), False),
    ],
)
def test_jacobians_by_torch_func_and_by_forward_mode(build, is_stored):
    conv, data = build(), graphs()[0]

    def layer(x):
        return conv(x, data.edge_index, data.patches if is_stored else None)

    expected = torch.autograd.functional.jacobian(layer, data.x)
    torch.testing.assert_close(torch.func.jacrev(layer)(data.x), expected)
    torch.testing.assert_close(
        torch.autograd.functional.jacobian(layer, data.x, vectorize=True), expected
    )
    torch.testing.assert_close(
        torch.autograd.functional.jacobian(layer, data.x, vectorize=True, strategy="forward-mode"),
        expected,
    )


def test_edge_index_objects():
    data, conv = graphs()[0], PatchyConv(3, 2, edge_dim=2, neighbors=True)
    wrapped = PatchySAN(edges=True)(
        copy.copy(data).update({"edge_index": EdgeIndex(data.edge_index)})
    )
    assert conv(*inputs(wrapped)).equal(conv(*inputs(data)))


def test_explainer_marks_only_the_nodes_of_the_field():
    data = PatchySAN(4)(featured(nx.path_graph(12)))
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    model = PatchyNet(3, 8, 1, 2, k=4, pool=None)
    explainer = Explainer(model, GNNExplainer(epochs=3), "model", config, node_mask_type="object")
    mask = explainer(data.x, data.edge_index, index=5, patches=data.patches).node_mask
    assert mask.flatten().nonzero().flatten().tolist() == sorted(
        patch_index(data.patches)[5].tolist()
    )


def test_fields_follow_a_random_augmentation():
    def drop_edges(data):
        return data.edge_subgraph(dropout_edge(data.edge_index, 0.5)[1])

    dataset = PatchySAN().transform_dataset(graphs())
    dataset.transform = T.Compose([drop_edges, PatchySAN()])
    first, second = dataset[0], dataset[0]
    assert not patch_index(first.patches).equal(patch_index(second.patches))
    for data in (first, second):
        check_patches(data)


def test_held_out_links_never_shape_the_fields():
    graph = featured(nx.karate_club_graph())
    train, _, test = map(PatchySAN(edges=True), T.RandomLinkSplit(is_undirected=True)(graph))
    held_out = {
        frozenset(edge) for edge in test.edge_label_index[:, test.edge_label == 1].t().tolist()
    }
    for data in (train, test):
        assert patch_index(data.patches).tolist() == index_of(
            PatchySAN(), Data(graph.x, data.edge_index)
        )
        index = patch_index(data.patches)
        field, i, j, _ = gather_patch_edges(data.edge_index, data.patches).nonzero().t()
        assert not held_out & {
            frozenset(edge)
            for edge in zip(index[field, i].tolist(), index[field, j].tolist(), strict=True)
        }


@pytest.mark.filterwarnings("ignore")
def test_what_cannot_work_is_an_error():
    data = PatchySAN()(featured(nx.cycle_graph(10)))
    with pytest.raises((ValueError, TypeError, RuntimeError)):
        (batch,) = DenseDataLoader([data, data], 2)
        PatchyConv(3, 2)(batch.x, None, batch.patches)

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = PatchyConv(3, 2)

        def forward(self, x, edge_index, patches):
            return self.conv(x, edge_index, patches)

    relation = ("a", "to", "b")
    hetero = to_hetero(Model(), (["a", "b"], [relation]))
    with pytest.raises(ValueError, match="PatchySAN adds"):
        hetero({"a": data.x, "b": data.x}, {relation: data.edge_index}, {relation: data.patches})
