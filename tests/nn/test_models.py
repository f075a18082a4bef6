import networkx as nx
import pytest
import torch
from graphs import featured, from_edges, from_nx, inputs, random_graph, renumber
from torch_geometric.data import Batch

from torch_geometric_patchy import PSCN, PatchyNet, PatchySAN, RoleNet
from torch_geometric_patchy.nn import CategoricalEncoder


def run(model, data):
    return model(*inputs(data, model), data.batch)


def graphs():
    found = [graph for graph in map(random_graph, range(20)) if "edge_attr" in graph]
    return [*found, from_edges([], 0, x=torch.ones(0, 1), edge_attr=torch.ones(0, 1))]


MODELS = [
    (None, lambda: PatchyNet(1, 8, 2, 3, 5)),
    (
        None,
        lambda: PatchyNet(-1, 8, 3, 3, 5, 1, pool=["mean", "max"], norm="layer", neighbors=True),
    ),
    (None, lambda: PatchyNet(1, 8, 2, 3, 5, norm=None, residual=False, attention=True, num_hops=2)),
    (None, lambda: RoleNet(1, 8, 2, 3, 5)),
    (None, lambda: RoleNet(1, 8, 2, 3, 5, block="pre_norm", skip=True, head="additive", passes=2)),
    (None, lambda: RoleNet(-1, 8, 2, 3, 5, 1, pool=["mean", "max"], norm="layer", dropout=0.1)),
    (None, lambda: RoleNet(1, 8, 2, 3, 5, block="plain", pool=["sum", "max"], head="wide")),
    (14, lambda: PSCN(1, 3, 14, 5)),
    (14, lambda: PSCN(-1, 3, 14, 5, edge_dim=1)),
    (1, lambda: PSCN(1, 3, 1, 5, edge_dim=0)),
]


@pytest.mark.parametrize(("width", "build"), MODELS)
def test_outputs_depend_on_neither_batch_nor_numbering(width, build):
    model, transform = build().eval(), PatchySAN(5, width, edges=True, roles=True)
    together = run(model, transform(Batch.from_data_list(graphs())))
    alone = torch.cat([run(model, transform(renumber(graph, 0))) for graph in graphs()])
    assert together.shape == (len(graphs()), 3)
    torch.testing.assert_close(together, alone, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("width", "build"), MODELS)
def test_every_parameter_learns_and_resets(width, build):
    model = build()
    run(
        model, PatchySAN(5, width, edges=True, roles=True)(Batch.from_data_list(graphs()))
    ).square().sum().backward()
    assert all(parameter.grad is not None for parameter in model.parameters())
    for parameter in model.parameters():
        parameter.data.fill_(torch.nan)
    model.reset_parameters()
    assert all(parameter.isfinite().all() for parameter in model.parameters())


def test_pscn_has_the_sizes_of_the_paper():
    fields, sequence, dense, last = 16 * (10 * 7 + 1), 8 * (16 * 10 + 1), 128 * (8 * 9 + 1), 2 * 129
    assert (
        sum(p.numel() for p in PSCN(7, 2, width=18).parameters())
        == fields + sequence + dense + last
    )


def test_models_refuse_fields_of_another_width():
    data = featured(nx.path_graph(12))
    for width in (None, 6, 24):
        with pytest.raises(ValueError, match=r"PatchySAN\(width=12\)"):
            run(PSCN(3, 2, 12), PatchySAN(width=width)(data))
    with pytest.raises(ValueError, match="width=None"):
        run(PatchyNet(3, 8, 2, 2), PatchySAN(width=12)(data))


def test_encoders_take_integer_codes():
    data = from_nx(
        nx.cycle_graph(5),
        x=torch.randint(3, (5, 2)),
        edge_attr=torch.zeros(10, 1, dtype=torch.long),
    )
    data = PatchySAN(edges=True)(data)
    model = PatchyNet(
        6,
        8,
        2,
        3,
        node_encoder=CategoricalEncoder([3, 3], 6),
        edge_encoder=torch.nn.Embedding(2, 4),
        pool=None,
    )
    out = run(model, data)
    assert out.shape == (5, 3)
    data.edge_attr[0] = 1
    assert not torch.allclose(run(model, data), out)
    with pytest.raises(ValueError, match="embed first"):
        run(PatchyNet(2, 8, 2, 3), data)
    with pytest.raises(ValueError, match="Expected 3 columns"):
        CategoricalEncoder([3, 3, 3], 6)(data.x)


def test_ordered_ties_tell_strongly_regular_graphs_apart(real_data):
    graphs = [
        from_nx(g, x=torch.ones(25, 1).double())
        for g in nx.read_graph6(real_data / "expressivity/sr251256.g6")
    ]
    model = PatchyNet(1, 8, 2, 8, edge_dim=0, ties="ordered").double().eval()
    transform = PatchySAN(edges=True)
    first, second = (
        run(model, transform(Batch.from_data_list([renumber(g, seed) for g in graphs])))
        for seed in (0, 1)
    )
    assert (first - second).abs().max() < 1e-10
    assert (torch.pdist(first) > 1e-6).sum() == 105
