import networkx as nx
import pytest
import torch
from graphs import VARIANTS, featured, from_edges, from_nx, inputs, random_graph
from torch_geometric.data import Batch

from torch_geometric_patchy import (
    PatchyConv,
    PatchyLoader,
    PatchyNet,
    PatchySAN,
    RoleConv,
    RoleNet,
    patch_index,
)
from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.training.context import context_of
from torch_geometric_patchy.training.problem import read_problem
from torch_geometric_patchy.training.splits import make_splits


@pytest.fixture
def graph():
    data = featured(nx.gnm_random_graph(400, 700, seed=0, directed=True), edge_dim=2)
    data.y = torch.arange(400)
    return data


def tangle():
    """Hubs, ties, split groups, loops and parallel edges."""
    data = Batch.from_data_list(
        [from_nx(nx.barabasi_albert_graph(150, 1, seed=0)), from_nx(nx.complete_graph(7))]
        + [from_edges(g.edge_index.t(), g.num_nodes) for g in map(random_graph, range(15))]
    )
    size = data.num_nodes
    data = from_edges(data.edge_index.t(), size, x=torch.randn(size, 3), y=torch.arange(size))
    data.edge_attr, data.edge_weight = torch.randn(data.num_edges, 2), torch.rand(data.num_edges)
    return data


def assert_exact(model, data, loader, run=lambda model, data: model(*inputs(data, model))):
    whole, seen = run(model, data), []
    for batch in loader:
        targets = batch.n_id[: batch.batch_size]
        torch.testing.assert_close(run(model, batch)[: batch.batch_size], whole[targets])
        assert batch.y.equal(batch.n_id)
        seen += targets.tolist()
    return sorted(seen)


@pytest.mark.parametrize("num_layers", [1, 3])
@pytest.mark.parametrize("ties", ["shared", "ordered"])
@pytest.mark.parametrize("options", VARIANTS)
def test_output_equals_that_on_the_whole_graph(graph, num_layers, options, ties):
    model = PatchyNet(3, 8, num_layers, 2, 4, pool=None, ties=ties, **options).eval()
    for data in map(PatchySAN(4, edges="edge_dim" in options), (graph, tangle())):
        targets = [*range(0, data.num_nodes, 3)] * 2
        for neighbors in {True, "neighbors" in options or "normalize" in options}:
            loader = PatchyLoader(
                data, num_layers, targets, neighbors=neighbors, batch_size=64, shuffle=True
            )
            assert assert_exact(model, data, loader) == sorted(targets)


@pytest.mark.parametrize("num_layers", [1, 3])
@pytest.mark.parametrize("edge_dim", [None, 2])
def test_it_serves_role_layers(num_layers, edge_dim):
    data = PatchySAN(6, roles=True)(tangle())
    model = RoleNet(3, 8, num_layers, 2, 6, edge_dim, pool=None).eval()
    loader = PatchyLoader(
        data, num_layers, [*range(data.num_nodes)] * 2, batch_size=40, shuffle=True
    )
    assert_exact(model, data, loader)
    assert_exact(model, data, loader, lambda m, d: m(*inputs(d, m), edge_weight=d.edge_weight))


def test_it_serves_the_node_recipe():
    data = tangle()
    data.y, data.edge_weight = data.y % 2, None
    problem, recipe = read_problem(data, None, None), named_model("patchy", on_nodes=True)
    context = context_of(problem, make_splits(problem.targets, problem.targets, 3, 0)[0], 10)
    model, transform = recipe.make(context, recipe.grid[0])
    data.y = torch.arange(data.num_nodes)
    data = transform(data)
    assert assert_exact(model.eval(), data, PatchyLoader(data, 2, batch_size=32))


@pytest.mark.parametrize("layer", [PatchyConv, RoleConv])
def test_a_deeper_model_is_refused(graph, layer):
    data = PatchySAN(4, roles=True)(graph)
    batch, conv = next(iter(PatchyLoader(data, 2, batch_size=8))), layer(3, 3, 4)

    def block(x):
        return torch.nn.functional.dropout(x + conv(x, None, batch.patches).relu(), 0.1)

    for _ in range(2):
        out = block(block(batch.x) + block(batch.x))
        out[: batch.batch_size].sum().backward()
    with pytest.raises(ValueError, match=r"num_layers=2.*3 layers"):
        block(out)
    network = {PatchyConv: PatchyNet, RoleConv: RoleNet}[layer](3, 8, 3, 2, 4, pool=None)
    for model in (network, torch.compile(network, backend="eager")):
        with pytest.raises(ValueError, match=r"num_layers=2.*3 layers"):
            model(batch.x, None, batch.patches)


def test_without_neighbors_it_gathers_just_the_nodes_that_fields_reach(graph):
    data = PatchySAN(4)(graph)
    fields = patch_index(data.patches).tolist()
    targets = torch.tensor([7, 3, 7])
    (batch,) = PatchyLoader(data, 2, targets, neighbors=False, batch_size=3, num_workers=1)
    reached = {w for root in (7, 3) for v in fields[root] if v >= 0 for w in fields[v]} - {-1}
    assert batch.n_id[:3].tolist() == [7, 3, 7]
    assert sorted(batch.n_id[1:].tolist()) == sorted(reached)
    with pytest.raises(ValueError, match=r"PatchyLoader\(neighbors=True\)"):
        PatchyConv(3, 2, 4, normalize=True)(batch.x, batch.edge_index, batch.patches)


def test_bad_input_is_refused(graph):
    with pytest.raises(ValueError, match="PatchySAN adds"):
        PatchyLoader(graph, 2)
    with pytest.raises(ValueError, match="width=None"):
        PatchyLoader(PatchySAN(width=5)(graph), 2)
    for nodes in (torch.tensor([400]), torch.tensor([-1]), torch.ones(3, dtype=torch.bool)):
        with pytest.raises(ValueError, match="input_nodes"):
            PatchyLoader(PatchySAN()(graph), 2, nodes)
