import copy

import networkx as nx
import oracle
import pytest
import torch
import torch_geometric.transforms as T
from graphs import featured, from_edges, random_graph
from torch.func import functional_call
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch
from torch_geometric.nn import DirGNNConv, GCNConv, GPSConv, HeteroConv, TopKPooling
from torch_geometric.nn.models.basic_gnn import BasicGNN
from torch_geometric.utils import dropout_edge, k_hop_subgraph

from torch_geometric_patchy import PatchySAN, RoleConv, RoleNet
from torch_geometric_patchy.nn import role_sum
from torch_geometric_patchy.patches import roles


def trained_like(conv):
    """Weights far from their start, where all roles weigh nearly the same."""
    for parameter in conv.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return conv


def sample(seed):
    data = random_graph(seed)
    data.x = torch.randn(data.num_nodes, 3).double()
    data.edge_attr = torch.randn(data.num_edges, 2).double()
    data.edge_weight = torch.rand(data.num_edges).double()
    return data


def slow_conv(conv, x, edge_index, edge_attr=None, edge_weight=None):
    """The layer's formula, a node and an edge at a time."""
    graph = oracle.search_graph(from_edges(edge_index.t(), len(x)))
    edges = edge_index.t().tolist()
    weights = x.new_ones(len(edges)) if edge_weight is None else edge_weight

    def weight(source, target):
        parallel = weights[[e for e, edge in enumerate(edges) if edge == [source, target]]]
        return 1 if len(parallel) == 0 else parallel.mean() if source == target else parallel.sum()

    degree = [sum(weight(u, v) for u in [v, *graph.pred[v]]) for v in graph]
    hidden, rows = x @ conv.lin.weight.t(), []
    for root in graph:
        out = 0
        for v, code in oracle.role_codes(graph, root, conv.k).items():
            by_role = conv.role_weights(torch.tensor([code], dtype=torch.int32))[0]
            out = out + weight(v, root) * by_role * hidden[v] / degree[v] ** 0.5
        for e, (v, target) in enumerate(edges if conv.edge_dim else []):
            if target == root:
                out = out + weights[e] * conv.lin_edge(edge_attr[e]) * hidden[v] / degree[v] ** 0.5
        rows.append(out / degree[root] ** 0.5 + (0 if conv.bias is None else conv.bias))
    return torch.stack(rows)


@pytest.mark.parametrize(
    "keys", [(), ("edge_attr",), ("edge_weight",), ("edge_attr", "edge_weight")]
)
@pytest.mark.parametrize(("k", "channels"), [(3, 5), (8, 64), (24, 33)])
def test_a_batch_equals_the_formula_with_and_without_stored_roles(keys, k, channels):
    graphs = [sample(seed + 10 * k) for seed in range(10)]
    conv = trained_like(
        RoleConv(3, channels, k, 2 if "edge_attr" in keys else None, k != 3)
    ).double()
    expected = torch.cat(
        [slow_conv(conv, g.x, g.edge_index, **{key: g[key] for key in keys}) for g in graphs]
    )
    for width in (None, 2):
        batch = Batch.from_data_list(list(map(PatchySAN(k, width, roles=True), graphs)))
        for patches in (None, batch.patches):
            out = conv(batch.x, batch.edge_index, patches, **{key: batch[key] for key in keys})
            torch.testing.assert_close(out, expected)
    if not keys:
        torch.testing.assert_close(conv(batch.x, None, batch.patches), expected)


@pytest.mark.parametrize("channels", [2, 32])
@pytest.mark.parametrize("weights", [None, "fixed", "learned"])
def test_gradcheck_and_double_backward(channels, weights):
    edge_index = torch.tensor([[0, 1, 1, 2, 2, 0, 3, 3, 4], [1, 0, 2, 1, 0, 0, 2, 2, 3]])
    conv = trained_like(RoleConv(2, channels, 4, edge_dim=2)).double()
    names, parameters = zip(*conv.named_parameters(), strict=True)

    def layer(x, edge_attr, weight, *values):
        given = x, edge_index, None, edge_attr, weights and weight
        return functional_call(conv, dict(zip(names, values, strict=True)), given)

    x, edge_attr = (torch.randn(rows, 2).double().requires_grad_() for rows in (5, 9))
    weight = (torch.rand(9).double() + 0.5).requires_grad_(weights == "learned")
    assert torch.autograd.gradcheck(layer, (x, edge_attr, weight, *parameters), fast_mode=True)
    assert torch.autograd.gradgradcheck(layer, (x, edge_attr, weight, *parameters), fast_mode=True)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_fused_sum_equals_the_plain_one_on_any_number_of_threads(threads):
    members = torch.stack([torch.randint(size, (9000,)) for size in (200, 200, 30)], 1).int()
    x, table = (torch.randn(rows, 128, requires_grad=True) for rows in (200, 30))
    scale, weight = torch.rand(200), torch.rand(9000, requires_grad=True)
    above, before = torch.randn(128, 200).t(), torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        outs = [
            role_sum.role_sum(x, table, members, scale, weight),
            role_sum._plain_sum(members, scale, x, table, weight),
        ]
        found = [(out, *torch.autograd.grad(out, (x, table, weight), above)) for out in outs]
        torch.testing.assert_close(*found, rtol=1e-4, atol=1e-4)
        for column, value in [(0, -1), (1, 200), (2, 30)]:
            damaged = members.clone()
            damaged[77, column] = value
            with pytest.raises(IndexError, match="out of range"):
                role_sum.role_sum(x, table, damaged, scale)
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_with_a_silent_role_network_it_is_gcn(directed, is_weighted):
    graph = nx.gnp_random_graph(40, 0.1, seed=0, directed=directed)
    graph.add_edges_from([(3, 3), *((0, v) for v in range(1, 40))])
    data, conv, gcn = featured(graph), RoleConv(3, 5), trained_like(GCNConv(3, 5))
    weight = torch.rand(data.num_edges) if is_weighted else None
    torch.nn.init.zeros_(conv.lin_weight.weight)
    conv.load_state_dict(gcn.state_dict(), strict=False)
    torch.testing.assert_close(*(layer(data.x, data.edge_index, weight) for layer in (conv, gcn)))


def test_it_tells_apart_what_message_passing_cannot():
    conv = RoleConv(1, 8)
    rings = [featured(nx.cycle_graph(size)).edge_index for size in range(3, 12)]
    outs = [conv(torch.ones(ring.size(1) // 2, 1), ring)[0] for ring in rings]
    assert torch.pdist(torch.stack(outs)).min() > 1e-4


def test_no_tensor_has_a_row_for_each_member():
    class Sizes(TorchDispatchMode):
        largest = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            out = function(*args, **(kwargs or {}))
            self.largest = max(self.largest, out.numel() if isinstance(out, torch.Tensor) else 0)
            return out

    data, conv = featured(nx.cycle_graph(500), 128), RoleConv(128, 128)
    for weight in (None, torch.rand(1000, requires_grad=True)):
        with Sizes() as sizes:
            conv(data.x.requires_grad_(), data.edge_index, weight).sum().backward()
        assert sizes.largest == data.x.numel()


@pytest.fixture
def data():
    return featured(nx.karate_club_graph(), 8, 2)


@pytest.fixture
def searches(monkeypatch):
    calls, find_roles = [], roles.find_roles
    monkeypatch.setattr(roles, "find_roles", lambda *given: calls.append(1) or find_roles(*given))
    roles.forget_roles()
    return calls


def test_roles_are_found_once_for_all_layers(data, searches):
    RoleNet(8, 8, 4, 2)(data.x, data.edge_index)
    assert len(searches) == 1


@pytest.mark.parametrize("view", [lambda t: t, lambda t: t.data, lambda t: t.numpy()])
def test_edges_changed_in_place_never_meet_old_roles(data, view):
    conv = trained_like(RoleConv(8, 4))
    conv(data.x, data.edge_index)
    view(data.edge_index)[0, 0] = 25
    torch.testing.assert_close(
        conv(data.x, data.edge_index), slow_conv(conv, data.x, data.edge_index)
    )


def test_roles_found_in_inference_mode_serve_training(data, searches):
    conv = RoleConv(8, 32)
    with torch.inference_mode():
        expected = conv(data.x, data.edge_index.clone())
    out = conv(data.x, data.edge_index)
    out.sum().backward()
    assert out.equal(expected)
    assert len(searches) == 1


class Plain(torch.nn.Module):
    """The oracle as a layer, to put where a `RoleConv` was."""

    def __init__(self, conv):
        super().__init__()
        self.conv = conv

    def forward(self, x, edge_index, **edge_values):
        return slow_conv(self.conv, x, edge_index, **edge_values)


def assert_equals_the_oracle(model, run):
    twin = copy.deepcopy(trained_like(model).eval())
    for parent in list(twin.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, RoleConv):
                parent.add_module(name, Plain(child))
    assert any(isinstance(part, Plain) for part in twin.modules())
    torch.testing.assert_close(run(model), run(twin), rtol=1e-4, atol=1e-4)


def test_in_a_basic_gnn(data):
    class Network(BasicGNN):
        supports_edge_weight = supports_edge_attr = True
        supports_norm_batch = False

        def init_conv(self, in_channels, out_channels, **kwargs):
            return RoleConv(in_channels, out_channels, **kwargs)

    weight = torch.rand(data.num_edges)
    assert_equals_the_oracle(
        Network(8, 6, 2, 3, edge_dim=2, jk="cat"),
        lambda model: model(data.x, data.edge_index, weight, data.edge_attr),
    )


def test_in_gps(data):
    assert_equals_the_oracle(
        GPSConv(8, RoleConv(8, 8, edge_dim=2), heads=2),
        lambda model: model(data.x, data.edge_index, edge_attr=data.edge_attr),
    )


def test_in_both_directions(searches):
    data, model = featured(nx.gnm_random_graph(30, 60, 0, True)), DirGNNConv(RoleConv(3, 4))
    assert_equals_the_oracle(model, lambda model: model(data.x, data.edge_index))
    model(data.x, data.edge_index)
    assert len(searches) == 2


def test_on_edges_within_one_node_type(data):
    relations = [("a", "near", "a"), ("a", "far", "a")]
    edges = dict(zip(relations, data.edge_index.chunk(2, 1), strict=True))
    model = HeteroConv({relation: RoleConv(8, 4) for relation in relations})
    assert_equals_the_oracle(model, lambda model: model({"a": data.x}, edges)["a"])
    across = ("a", "to", "b")
    with pytest.raises(ValueError, match="bipartite"):
        HeteroConv({across: RoleConv(8, 4)})({"a": data.x, "b": data.x}, {across: data.edge_index})


def sampled(x, edge_index):
    nodes, edges, *_ = k_hop_subgraph(5, 2, edge_index, relabel_nodes=True)
    return x[nodes], edges


@pytest.mark.parametrize(
    "change",
    [
        lambda x, edge_index: (x, dropout_edge(edge_index, 0.4)[0]),
        lambda x, edge_index: TopKPooling(8, 0.6)(x, edge_index)[:2],
        sampled,
    ],
)
def test_after_the_graph_changes_inside_forward(data, change):
    def run(model):
        torch.manual_seed(1)
        return model[1](*change(model[0](data.x, data.edge_index), data.edge_index))

    assert_equals_the_oracle(torch.nn.ModuleList([RoleConv(8, 8), RoleConv(8, 4)]), run)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_other_forms_of_the_edges(data):
    conv, data.edge_weight, data.edge_attr = RoleConv(8, 4), torch.rand(data.num_edges), None
    expected = conv(data.x, data.edge_index, edge_weight=data.edge_weight)
    for edges in (EdgeIndex(data.edge_index), data.edge_index.int()):
        assert conv(data.x, edges, edge_weight=data.edge_weight.view(-1, 1)).equal(expected)
    sparse = PatchySAN(24, roles=True)(T.ToSparseTensor()(data))
    for patches in (None, sparse.patches):
        torch.testing.assert_close(conv(sparse.x, sparse.adj_t, patches), expected)


@torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True)
def test_compile_and_export_without_stored_roles(data):
    torch.compiler.reset()
    model, other = RoleNet(8, 8, 2, 2, pool=None).eval(), featured(nx.wheel_graph(30), 8)
    free = torch.export.Dim.AUTO
    given, shapes = (data.x, data.edge_index), ({0: free}, {1: free})
    for twin in (
        torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager"),
        torch.export.export(model, given, dynamic_shapes=shapes).module(),
    ):
        for graph in (data, other):
            torch.testing.assert_close(*(run(graph.x, graph.edge_index) for run in (twin, model)))


def test_a_network_finds_its_graphs_in_batch_or_in_patches():
    graphs = [featured(nx.gnm_random_graph(8 + seed, 12, seed=seed)) for seed in range(4)]
    model, batch = (
        RoleNet(3, 8, 2, 2).eval(),
        PatchySAN(24, roles=True)(Batch.from_data_list(graphs)),
    )
    alone = torch.cat([model(graph.x, graph.edge_index) for graph in graphs])
    torch.testing.assert_close(model(batch.x, batch.edge_index, batch=batch.batch), alone)
    torch.testing.assert_close(model(batch.x, batch.edge_index, batch.patches), alone)


def test_lazy_size_reset_state_dict_and_repr(data):
    lazy, restored = RoleConv(-1, 6, edge_dim=2), RoleConv(-1, 6, edge_dim=2)
    assert repr(lazy) == "RoleConv(-1, 6, k=24, edge_dim=2)"
    out = lazy(data.x, data.edge_index, edge_attr=data.edge_attr)
    assert repr(lazy) == "RoleConv(8, 6, k=24, edge_dim=2)"
    restored.load_state_dict(lazy.state_dict())
    assert restored(data.x, data.edge_index, edge_attr=data.edge_attr).equal(out)
    for parameter in lazy.parameters():
        parameter.data.fill_(torch.nan)
    lazy.reset_parameters()
    assert all(parameter.isfinite().all() for parameter in lazy.parameters())


@pytest.mark.parametrize("size", [0, 3])
@pytest.mark.parametrize("channels", [4, 32])
def test_graphs_without_edges(size, channels):
    data, conv = from_edges([], size, x=torch.ones(size, 3)), RoleConv(3, channels, edge_dim=2)
    for patches in (None, PatchySAN(24, roles=True)(data).patches):
        out = conv(data.x, data.edge_index, patches, torch.ones(0, 2), torch.ones(0))
        out.sum().backward()
        assert out.shape == (size, channels)
        assert all(parameter.grad.isfinite().all() for parameter in conv.parameters())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {"x": None}, "OneHotDegree"),
        (lambda d: {"x": (d.x, d.x)}, "bipartite"),
        (lambda d: {"x": d.x[:20]}, "node"),
        (lambda d: {"x": d.x.long()}, "embed first"),
        (lambda d: {"x": d.x[:, :2]}, "in_channels=8, but 'x' has 2"),
        (lambda d: {"edge_index": d.edge_index - 1}, "node"),
        (lambda d: {"edge_index": d.edge_index.t()}, r"\[2, num_edges\]"),
        (lambda d: {"edge_index": None}, "'edge_index' is None"),
        (lambda d: {"edge_attr": d.edge_attr.long()}, "embed first"),
        (lambda d: {"edge_attr": None}, "edge_dim=2, but 'edge_attr' is None"),
        (lambda d: {"edge_attr": d.edge_attr[1:]}, "'edge_attr' has 155 rows"),
        (lambda d: {"edge_weight": torch.ones(7)}, "'edge_weight' has 7 rows"),
        (lambda d: {"edge_weight": d.edge_attr}, "one number for each edge"),
        (lambda d: {"patches": d.edge_attr}, "PatchySAN adds"),
        (lambda d: {"patches": PatchySAN(roles=True)(d).patches}, "k=24, but the fields have k=10"),
        (lambda d: {"patches": PatchySAN(24)(d).patches}, "roles=True"),
    ],
)
def test_bad_input_is_refused(data, change, message):
    arguments = {key: data[key] for key in ("x", "edge_index", "edge_attr")}
    with pytest.raises(ValueError, match=message):
        RoleConv(8, 4, edge_dim=2)(**{**arguments, **change(data)})
