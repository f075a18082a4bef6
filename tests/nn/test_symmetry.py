"""The three rules of docs/method.md, and the leaks that they close. Ordered ties break them."""

import copy

import networkx as nx
import pynauty
import pytest
import torch
import torch_geometric.transforms as T
from graphs import VARIANTS, from_edges, from_nx, generator, inputs, random_graph, renumber
from torch.nn import functional
from torch_geometric.data import Batch
from torch_geometric.datasets import TUDataset

from torch_geometric_patchy import PatchyConv, PatchyNet, PatchySAN, RoleConv, compare
from torch_geometric_patchy.evaluation import named_model

K = 5
RECIPE = {"neighbors": True, "normalize": True, "root_weight": True}
LAYERS = [
    *((PatchyConv, options) for options in VARIANTS),
    (RoleConv, {}),
    (RoleConv, {"edge_dim": 2}),
]
TRANSFORMS = [
    {},
    {"direction": "out"},
    {"direction": "both", "labeling": "degree"},
    {"labeling": "pagerank"},
    {"wl_iterations": 1, "exact": False},
    {"scope": "field"},
    {"scope": "field", "labeling": "betweenness"},
]
both_ties = pytest.mark.parametrize("ties", ["shared", "ordered"])


def build(layer, options):
    conv = layer(3, 4, K, **options).double()
    for parameter in conv.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return conv


def with_noise(data):
    """The graph with features that tell all nodes and edges apart."""
    noisy = copy.copy(data)
    noisy.x = torch.randn(data.num_nodes, 3).double()
    noisy.edge_attr = torch.randn(data.num_edges, 2).double()
    return noisy


def with_constants(data):
    plain = with_noise(data)
    return plain.update({key: torch.ones_like(plain[key]) for key in ("x", "edge_attr")})


@pytest.fixture(scope="module")
def graph():
    """Many small graphs as one."""
    shapes = nx.star_graph(9), nx.complete_graph(8), nx.petersen_graph(), nx.balanced_tree(3, 2)
    parts = [*map(random_graph, range(60)), *map(from_nx, shapes)]
    batch = Batch.from_data_list([from_edges(g.edge_index.t(), g.num_nodes) for g in parts])
    return from_edges(batch.edge_index.t(), batch.num_nodes)


def run(model, data):
    return model(*inputs(data, model))


def fields(data, **options):
    return PatchySAN(K, edges=True, roles=True, **options)(data)


def orbits(data):
    """For each node, the first that a symmetry of the graph and its `x` exchanges it with."""
    senders = {v: [] for v in range(data.num_nodes)}
    for source, target in data.edge_index.t().tolist():
        senders[target].append(source)
    kinds = data.x.unique(dim=0, return_inverse=True)[1]
    colors = [set(torch.where(kinds == kind)[0].tolist()) for kind in kinds.unique()]
    return pynauty.autgrp(pynauty.Graph(data.num_nodes, True, senders, colors))[3]


def renumbering_error(conv, data, **options):
    """The transform sees no features, so only the node numbers can break its ties."""
    options = {"node_attrs": [], "edge_attrs": [], **options}
    data.z = torch.arange(data.num_nodes)
    other = renumber(data, 0)
    expected = run(conv, fields(data, **options))[other.z]
    return (run(conv, fields(other, **options)) - expected).abs().max()


def attribute_error(conv, data, **options):
    late = with_noise(fields(with_noise(data), **options))
    return (run(conv, late) - run(conv, fields(late, **options))).abs().max()


def symmetry_error(conv):
    shapes = nx.star_graph(9), nx.wheel_graph(9), nx.hypercube_graph(4), nx.barbell_graph(5, 2)
    data = with_constants(from_nx(nx.disjoint_union_all([*shapes, nx.grid_2d_graph(4, 5)])))
    out = run(conv, fields(data))
    return (out - out[orbits(data)]).abs().max()


def unseen_neighbors(conv):
    """In graphs whose neighbors all tie: how many are not seen by node 0."""
    unseen = 0
    for shape in (nx.star_graph(30), nx.complete_graph(12), nx.circulant_graph(20, [1, 2, 3, 4])):
        data = fields(with_noise(from_nx(shape)))
        (gradient,) = torch.autograd.grad(run(conv, data.requires_grad_("x"))[0].sum(), data.x)
        unseen += sum(not gradient[v].any() for v in shape[0])
    return unseen


@pytest.mark.parametrize(("layer", "options"), LAYERS)
def test_the_three_rules(graph, layer, options):
    conv = build(layer, options)
    assert renumbering_error(conv, with_noise(graph)) < 1e-10
    assert symmetry_error(conv) < 1e-10
    assert attribute_error(conv, graph) < 1e-10
    assert unseen_neighbors(conv) == 0


@pytest.mark.parametrize("options", TRANSFORMS)
def test_the_rules_hold_for_every_kind_of_field(graph, options):
    conv = build(PatchyConv, {"edge_dim": 2, "attention": True, **RECIPE})
    assert renumbering_error(conv, with_noise(graph), **options) < 1e-10
    assert attribute_error(conv, graph, **options) < 1e-10


def test_ordered_ties_break_each_rule(graph):
    conv = build(PatchyConv, {"ties": "ordered", "normalize": True})
    assert renumbering_error(conv, with_noise(graph)) > 0.1
    assert symmetry_error(conv) > 0.01
    assert attribute_error(conv, graph) > 0.1
    assert unseen_neighbors(conv) > 0


@pytest.mark.parametrize("layer", [PatchyConv, RoleConv])
def test_a_hub_sees_the_features_of_all_its_edges(layer):
    data, conv = fields(with_noise(from_nx(nx.star_graph(30)))), build(layer, {"edge_dim": 2})
    out = run(conv, data.requires_grad_("edge_attr"))
    (gradient,) = torch.autograd.grad(out[0].sum(), data.edge_attr)
    assert gradient[data.edge_index[1] == 0].all()


@both_ties
def test_masked_coin_flips_cannot_be_read_from_the_slots(tu_root, ties):
    dataset = TUDataset(tu_root("IMDB-BINARY"), "IMDB-BINARY")

    def masked(graphs):
        batch = Batch.from_data_list(list(graphs))
        coins = torch.randint(2, (batch.num_nodes,))
        batch.x = functional.one_hot(coins).float()
        batch, hidden = PatchySAN()(batch), torch.rand(batch.num_nodes) < 0.15
        batch.x[hidden] = 0
        return run(model, batch)[hidden], coins[hidden]

    model = PatchyNet(2, 16, 3, 2, pool=None, ties=ties)
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(150):
        optimizer.zero_grad()
        functional.cross_entropy(*masked(dataset[torch.randint(500, (40,))])).backward()
        optimizer.step()
    out, coins = masked(dataset[500:])
    accuracy = (out.argmax(1) == coins).float().mean()
    assert abs(accuracy - 0.5) < 0.04 if ties == "shared" else accuracy > 0.56


@both_ties
def test_node_numbers_cannot_be_read_in_cliques(ties):
    data = from_nx(nx.disjoint_union_all([nx.complete_graph(20)] * 30), x=torch.ones(600, 1))
    data.y = torch.arange(600) % 20 // 10
    model = "patchy" if ties == "shared" else named_model("patchy", on_nodes=True, ties=ties)
    results = compare(data, {"patchy": model}, folds=2, epochs=40, jobs=1, progress=False)
    accuracy = results["results"]["patchy"]["mean"]
    assert accuracy == pytest.approx(0.5, abs=0.01) if ties == "shared" else accuracy > 0.8


def changes(ties, first, second):
    """Whether any node's output differs between two transformed batches."""
    model = PatchyNet(-1, 16, 3, 2, pool=None, ties=ties, **RECIPE).eval()
    return not torch.allclose(run(model, first), run(model, second), atol=1e-4)


@pytest.fixture
def molecules(tu_root):
    return TUDataset(tu_root("NCI1"), "NCI1")[::20]


@both_ties
def test_the_last_bits_of_x_change_nothing(molecules, ties):
    batch = Batch.from_data_list(list(molecules))
    noise = 1e-7 * torch.randn_like(batch.x)
    for x in (batch.x + noise, batch.x.where(batch.x != 0, 0 * noise)):
        other = PatchySAN()(copy.copy(batch).update({"x": x}))
        assert changes(ties, PatchySAN()(batch), other) == (ties == "ordered")


@both_ties
def test_attributes_that_the_model_never_reads_change_nothing(tu_root, ties):
    root, transform = tu_root("Cuneiform"), PatchySAN()
    early = TUDataset(root, "Cuneiform", pre_transform=transform)
    early = Batch.from_data_list(list(early))
    assert changes(ties, early, transform(early)) == (ties == "ordered")
    early.pos = torch.randn(early.num_nodes, 3, generator=generator(0))
    rotated = T.RandomRotate((120, 120), axis=2)(early)
    assert changes(ties, transform(early), transform(rotated)) == (ties == "ordered")


@both_ties
def test_atoms_that_a_symmetry_exchanges_get_one_output(molecules, ties):
    model = PatchyNet(37, 16, 3, 2, pool=None, ties=ties, **RECIPE).eval()
    outs = [(run(model, PatchySAN()(data)), orbits(data)) for data in molecules]
    assert all(torch.allclose(out, out[first], atol=1e-5) for out, first in outs) == (
        ties == "shared"
    )
