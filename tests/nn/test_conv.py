import copy
import math
from collections import Counter
from itertools import chain, product

import networkx as nx
import oracle
import pytest
import torch
import torch_geometric.transforms as T
from graphs import VARIANTS, featured, from_edges, from_nx, inputs, random_graph
from torch.func import functional_call
from torch_geometric.data import Batch
from torch_geometric.nn import GCNConv

from torch_geometric_patchy import PatchyConv, PatchySAN, patch_hops, patch_index
from torch_geometric_patchy.nn import edge_branch, ops


def sample(seed, k=4, channels=3, dtype=torch.float64, **options):
    data = random_graph(seed)
    data.x = torch.randn(data.num_nodes, channels, dtype=dtype)
    data.edge_attr = torch.randn(data.num_edges, 2, dtype=dtype)
    return PatchySAN(k, edges=True, **options)(data)


def run(conv, data):
    return conv(*inputs(data, conv))


def slot_groups(conv, data):
    """For each field, and each of its slots: the nodes whose mean it holds."""
    fields = [[v for v in field if v >= 0] for field in patch_index(data.patches).tolist()]
    if conv.ties == "ordered":
        return [[[v] for v in field] for field in fields]
    graph = oracle.search_graph(data)
    ranks = oracle.wl_ranks(graph)
    return [field and oracle.tie_groups(field, graph, conv.k, ranks) for field in fields]


def slow_edge_term(conv, data, groups):
    pairs, table = conv.k**2, conv.edge_branch.lin.weight
    edges, out = [tuple(edge) for edge in data.edge_index.t().tolist()], 0
    for (i, sources), (j, targets) in product(enumerate(groups), repeat=2):
        is_split = any(len(group) > groups.count(group) for group in (sources, targets))
        if not sources or not targets or (is_split and i > 0 and j > 0):
            continue
        block, pair = set(product(sources, targets)), i * conv.k + j
        out = out + table[:, pair] * len(block & set(edges)) / len(block)
        if conv.edge_dim:
            total = data.edge_attr[[e for e, edge in enumerate(edges) if edge in block]].sum(0)
            out = out + table[:, pairs + 2 * pair : pairs + 2 * pair + 2] @ total / len(block)
    return out


def slow_conv(conv, data):
    """The layer's formula, a slot and an edge at a time."""
    weights, edges = conv.slot_weights(), data.edge_index.t().tolist()
    fields, in_fields = slot_groups(conv, data), Counter()
    for group in chain(*fields):
        in_fields.update({v: 1 / len(group) for v in group})
    degree, features = Counter(v for _, v in edges), data.x
    if conv.normalize:
        features = torch.stack([x / max(1, in_fields[v] / conv.k) for v, x in enumerate(data.x)])
    rows = []
    for groups, hops in zip(fields, patch_hops(data.patches).tolist(), strict=True):
        out = torch.zeros(conv.out_channels, dtype=data.x.dtype)
        means = {slot: features[group].mean(0) for slot, group in enumerate(groups) if group}
        for slot, x in means.items():
            matrix = slot
            if conv.attention:
                peers = [other for other in means if hops[other] == hops[slot]]
                scores = conv.lin_score(torch.stack([means[other] for other in peers]))
                x = x * len(peers) * scores.softmax(0)[peers.index(slot)]
            if conv.num_hops:
                matrix = min(hops[slot], conv.num_hops)
                x = x / math.sqrt(sum(min(hops[other], conv.num_hops) == matrix for other in means))
            out = out + weights[:, matrix] @ x
        if conv.edge_dim is not None:
            out = out + slow_edge_term(conv, data, groups)
        for (root,) in groups[:1]:
            incoming = [u for u, v in edges if v == root]
            if conv.normalize:
                out = out / (degree[root] + 1)
            for u in incoming + [root] * conv.normalize if conv.neighbors else []:
                size = (degree[u] + 1) * (degree[root] + 1) if conv.normalize else degree[root]
                out = out + conv.lin_neighbors(data.x[u]) / math.sqrt(size)
            if conv.root_weight:
                out = out + conv.lin_root(data.x[root])
        rows.append(out if conv.lin.bias is None else out + conv.lin.bias)
    return torch.stack(rows)


@pytest.mark.parametrize("options", VARIANTS)
@pytest.mark.parametrize("channels", [3, 20])
@pytest.mark.parametrize("width", [None, 6])
@pytest.mark.parametrize("ties", ["shared", "ordered"])
def test_a_batch_equals_the_formula_graph_by_graph(options, channels, width, ties):
    graphs = [sample(seed + channels, 5, channels, width=width) for seed in range(12)]
    conv = PatchyConv(channels, 4, 5, ties=ties, **options).double()
    expected = torch.cat([slow_conv(conv, graph) for graph in graphs])
    torch.testing.assert_close(
        run(conv, Batch.from_data_list(graphs)), expected, rtol=1e-6, atol=1e-6
    )


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("ties", ["shared", "ordered"])
@pytest.mark.parametrize("k", [1, 2, 3, 7])
def test_both_ways_to_the_edge_term_equal_the_formula(k, ties, sparse, monkeypatch):
    monkeypatch.setattr(edge_branch.EdgeBranch, "_sparse_is_faster", lambda *arguments: sparse)
    graphs = [sample(seed, k) for seed in range(20 * k, 20 * k + 20)]
    conv = PatchyConv(3, 4, k, edge_dim=2, ties=ties).double()
    expected = torch.cat([slow_conv(conv, graph) for graph in graphs])
    torch.testing.assert_close(run(conv, Batch.from_data_list(graphs)), expected)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("options", [*VARIANTS, {"edge_dim": 2, "ties": "ordered"}])
def test_gradcheck_and_double_backward(options, sparse, monkeypatch):
    monkeypatch.setattr(edge_branch.EdgeBranch, "_sparse_is_faster", lambda *arguments: sparse)
    data = PatchySAN(3, edges=True)(featured(nx.lollipop_graph(3, 1), 2, 2, dtype=torch.float64))
    conv = PatchyConv(2, 2, 3, **options).double()
    torch.testing.assert_close(run(conv, data), slow_conv(conv, data), rtol=1e-6, atol=1e-6)
    names, parameters = zip(*conv.named_parameters(), strict=True)

    def layer(x, edge_attr, *values):
        return functional_call(
            conv,
            dict(zip(names, values, strict=True)),
            (x, data.edge_index, data.patches, edge_attr if conv.edge_dim else None),
        )

    leaves = (data.x.requires_grad_(), data.edge_attr.requires_grad_(), *parameters)
    assert torch.autograd.gradcheck(layer, leaves)
    assert torch.autograd.gradgradcheck(layer, leaves, fast_mode=True)


@pytest.mark.parametrize("rows", [0, 100, 256, 1000])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_chunked_product_equals_the_plain_one(rows, dtype, monkeypatch):
    monkeypatch.setattr(ops, "_CHUNK_BYTES", 1)
    x, weight = (
        torch.randn(shape, dtype=dtype, requires_grad=True) for shape in ((50, 8), (40, 48))
    )
    index, above = (
        torch.randint(51, (rows, 6), dtype=torch.int32),
        torch.randn(40, rows, dtype=dtype).t(),
    )
    results = []
    for multiply in (ops.slot_product, ops._plain_product):
        out = multiply(x, index, weight)
        results.append((out, *torch.autograd.grad(out.mul_(2), (x, weight), above)))
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("directed", [False, True])
def test_normalized_and_without_slot_weights_it_is_gcn(directed):
    data = PatchySAN(4)(featured(nx.gnp_random_graph(30, 0.2, seed=0, directed=directed)))
    conv, gcn = PatchyConv(3, 5, 4, neighbors=True, normalize=True), GCNConv(3, 5)
    torch.nn.init.zeros_(conv.lin.weight)
    gcn.load_state_dict({"lin.weight": conv.lin_neighbors.weight, "bias": conv.lin.bias})
    torch.testing.assert_close(run(conv, data), gcn(data.x, data.edge_index))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_still_counts_the_neighbors_of_a_hub(dtype):
    data = PatchySAN(4)(featured(nx.star_graph(5000)))
    conv = PatchyConv(3, 5, 4, bias=False, normalize=True)
    expected = run(conv, data)
    data.x = data.x.to(dtype)
    out = run(conv.to(dtype), data).float()
    torch.testing.assert_close(out[1:], expected[1:], rtol=0.02, atol=0.02)
    torch.testing.assert_close(out[0], expected[0], rtol=0.1, atol=3e-7)


def test_theorem_3_on_a_grid_it_is_conv2d():
    height, width = 6, 7
    grid = nx.strong_product(nx.path_graph(height), nx.path_graph(width))
    data = from_edges(
        [(u[0] * width + u[1], v[0] * width + v[1]) for u, v in grid.to_directed().edges],
        height * width,
    )
    data = PatchySAN(9, labeling=lambda graph: -torch.arange(graph.num_nodes))(data)
    image, conv2d, conv = (
        torch.randn(1, 2, height, width),
        torch.nn.Conv2d(2, 5, 3),
        PatchyConv(2, 5, k=9),
    )
    with torch.no_grad():
        conv.slot_weights().copy_(conv2d.weight.flatten(2)[:, :, [4, 0, 1, 2, 3, 5, 6, 7, 8]].mT)
        conv.lin.bias.copy_(conv2d.bias)
    out = conv(image[0].flatten(1).t(), data.edge_index, data.patches)
    torch.testing.assert_close(out.t().view(5, height, width)[:, 1:-1, 1:-1], conv2d(image)[0])


@pytest.mark.parametrize("options", VARIANTS)
def test_lazy_size_reset_and_state_dict(options):
    data = sample(3, dtype=torch.float32)
    lazy, restored = PatchyConv(-1, 6, 4, **options), PatchyConv(-1, 6, 4, **options)
    lazy.reset_parameters()
    out = run(copy.deepcopy(lazy), data) * 0 + run(lazy, data)
    assert lazy.in_channels == 3
    restored.load_state_dict(lazy.state_dict())
    assert run(restored, data).equal(out)
    for parameter in lazy.parameters():
        parameter.data.fill_(torch.nan)
    lazy.reset_parameters()
    assert all(parameter.isfinite().all() for parameter in lazy.parameters())


def test_repr():
    assert repr(PatchyConv(3, 8, ties="ordered")) == "PatchyConv(3, 8, k=10, ties='ordered')"
    assert repr(PatchyConv(3, 8)) == "PatchyConv(3, 8, k=10)"
    assert (
        repr(PatchyConv(-1, 8, 5, 0, num_hops=2))
        == "PatchyConv(-1, 8, k=5, edge_dim=0, num_hops=2)"
    )


def test_slot_dropout_keeps_the_mean_and_stops_in_eval():
    data, conv = sample(3, dtype=torch.float32), PatchyConv(3, 2, 4, dropout=0.3)
    noisy = torch.stack([run(conv, data) for _ in range(2000)])
    assert not noisy[0].equal(noisy[1])
    torch.testing.assert_close(noisy.mean(0), run(conv.eval(), data), atol=0.06, rtol=0)


def test_a_bond_coded_as_zeros_is_not_a_missing_bond():
    conv, x = PatchyConv(1, 4, 3, edge_dim=3), torch.ones(3, 1)
    outs = []
    for graph in (nx.star_graph(2), nx.cycle_graph(3)):
        data = PatchySAN(3, edges=True)(from_nx(graph, x=x))
        outs.append(conv(x, data.edge_index, data.patches, torch.zeros(data.num_edges, 3))[0])
    assert not torch.allclose(*outs)


@pytest.mark.parametrize("options", VARIANTS)
def test_the_empty_graph(options):
    data = PatchySAN(edges=True)(from_edges([], 0, x=torch.ones(0, 3), edge_attr=torch.ones(0, 2)))
    out = run(PatchyConv(3, 4, **options), data)
    out.sum().backward()
    assert out.shape == (0, 4)


@pytest.fixture
def data():
    return PatchySAN(edges=True)(featured(nx.karate_club_graph(), edge_dim=2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {"x": None}, "OneHotDegree"),
        (lambda d: {"x": d.x.long()}, "embed first"),
        (lambda d: {"x": d.x > 0}, "embed first"),
        (lambda d: {"edge_attr": d.edge_attr.long()}, "embed first"),
        (lambda d: {"x": d.x[:, :2]}, "in_channels=3, but 'x' has 2"),
        (lambda d: {"edge_attr": None}, "edge_dim=2, but 'edge_attr' is None"),
        (lambda d: {"edge_attr": d.edge_attr[:, 0]}, "edge_dim=2"),
        (lambda d: {"edge_attr": d.edge_attr[1:]}, "'edge_attr' has 155 rows"),
        (lambda d: {"edge_index": d.edge_index.t()}, r"\[2, num_edges\]"),
        (lambda d: {"patches": None}, "force_reload=True"),
        (lambda d: {"patches": d.edge_attr}, "force_reload=True"),
        (lambda d: {"patches": PatchySAN(5, edges=True)(d).patches}, "k=5.*force_reload=True"),
        (lambda d: {"patches": PatchySAN()(d).patches}, "edges=True.*force_reload=True"),
    ],
)
def test_bad_input_is_refused(data, change, message):
    arguments = {key: data[key] for key in ("x", "edge_index", "patches", "edge_attr")}
    with pytest.raises(ValueError, match=message):
        PatchyConv(3, 4, edge_dim=2)(**{**arguments, **change(data)})


def test_a_second_layer_on_fields_with_a_width_is_refused(data):
    data, conv = PatchySAN(width=7)(data), PatchyConv(3, 3)
    with pytest.raises(ValueError, match="width=None"):
        conv(run(conv, data), data.edge_index, data.patches)


@pytest.mark.parametrize(
    "reorder",
    [
        lambda d: d.sort(),
        lambda d: d.sort(False),
        lambda d: d.coalesce(),
        T.ToUndirected(reduce="mean"),
    ],
)
def test_reordered_edges_give_the_right_result_or_an_error(data, reorder):
    data = PatchySAN(edges=True)(data.edge_subgraph(torch.randperm(data.num_edges)))
    with pytest.raises(ValueError, match="reordered"):
        run(PatchyConv(3, 4, edge_dim=2), reorder(copy.copy(data)))
    structure_only = PatchyConv(3, 4, edge_dim=0)
    assert run(structure_only, reorder(copy.copy(data))).equal(run(structure_only, data))


@pytest.mark.filterwarnings("ignore:Sparse")
def test_edge_index_may_be_none_or_adj_t(data):
    conv = PatchyConv(3, 4, edge_dim=2)
    assert conv(data.x, None, data.patches, data.edge_attr).equal(run(conv, data))
    sparse = PatchySAN(edges=True)(T.ToSparseTensor()(data))
    torch.testing.assert_close(
        conv(sparse.x, sparse.adj_t, sparse.patches, sparse.edge_attr), run(conv, data)
    )
    for option in ("neighbors", "normalize"):
        with pytest.raises(ValueError, match=f"{option}=True needs 'edge_index'"):
            PatchyConv(3, 4, **{option: True})(data.x, None, data.patches)


@pytest.mark.parametrize(
    "options",
    [
        {"k": 0},
        {"out_channels": 0},
        {"in_channels": -2},
        {"edge_dim": -1},
        {"dropout": 1},
        {"ties": "mean"},
        {"num_bases": 2, "num_hops": 2},
    ],
)
def test_bad_arguments_are_refused_when_built(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        PatchyConv(**{"in_channels": 3, "out_channels": 4, **options})
