import copy
import functools
import pickle
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import pytest
import torch
import torch_geometric.transforms as T
from graphs import featured, from_edges, from_nx, index_of, random_graph
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset
from torch_geometric.datasets import TUDataset
from torch_geometric.loader import DataLoader
from torch_geometric.utils import add_self_loops, degree

from torch_geometric_patchy import PatchySAN, check_patches, gather_patch_edges, patch_index
from torch_geometric_patchy.choices import LABELINGS
from torch_geometric_patchy.fields import builder, field_scope_limits
from torch_geometric_patchy.fields.assembly import links
from torch_geometric_patchy.fields.labeling import centrality
from torch_geometric_patchy.fields.solver import pieces
from torch_geometric_patchy.fields.solver import search as solver


def by_degree(data):
    return degree(data.edge_index[1], data.num_nodes)


OPTIONS = [
    {},
    {"edges": True, "use_attributes": True},
    {"width": 7, "stride": 2, "edges": True, "direction": "both"},
    {"labeling": "pagerank", "width": 4},
    {"labeling": by_degree, "edges": True},
    {"scope": "field", "width": 5, "edges": True},
    {"scope": "field", "labeling": "betweenness"},
    {"scope": "field", "labeling": by_degree},
]


def same(first, second):
    return first.keys() == second.keys() and all(first[key].equal(second[key]) for key in first)


def mixed_graphs(count=30):
    graphs = [random_graph(seed) for seed in range(count)]
    graphs = [graph for graph in graphs if "edge_attr" in graph]
    empty = from_edges([], 0, x=torch.zeros(0, 1), edge_attr=torch.zeros(0, 1))
    return [empty, *graphs[:3], empty, *graphs[3:], empty]


@pytest.mark.parametrize("labeling", [*LABELINGS, by_degree])
@pytest.mark.parametrize("scope", ["graph", "field"])
def test_small_components_get_dummies(labeling, scope):
    transform = PatchySAN(3, labeling=labeling, scope=scope, edges=True)
    lonely = [[v, -1, -1] for v in range(5)]
    assert index_of(transform, from_edges([(0, 1), (1, 0)], 5)) == [
        [0, 1, -1],
        [1, 0, -1],
        *lonely[2:],
    ]
    assert index_of(transform, from_edges([], 1)) == lonely[:1]
    assert patch_index(transform(from_edges([], 0)).patches).shape == (0, 3)
    assert index_of(transform.replace(width=2), from_edges([], 0)) == [[-1] * 3] * 2


def test_a_graph_may_lack_edge_index():
    assert index_of(PatchySAN(2), Data(x=torch.ones(2, 1))) == [[0, -1], [1, -1]]


def test_direction():
    path = from_edges([(0, 1), (1, 2)], 3)
    assert index_of(PatchySAN(3), path) == [[0, -1, -1], [1, 0, -1], [2, 1, 0]]
    assert index_of(PatchySAN(3, direction="out"), path) == [[0, 1, 2], [1, 2, -1], [2, -1, -1]]
    both = PatchySAN(3, direction="both", edges=True)(path).patches
    assert patch_index(both)[0].tolist() == [0, 1, 2]
    assert gather_patch_edges(None, both)[0, :, :, 0].tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize("options", [*OPTIONS[:4], *OPTIONS[5:7]])
def test_repeated_edges_and_self_loops_change_no_slot(options):
    transform = PatchySAN(**options)
    for seed in range(60):
        clean = random_graph(seed)
        clean = clean.edge_subgraph(clean.edge_index[0] != clean.edge_index[1])
        noisy = clean.edge_subgraph(torch.arange(clean.num_edges).repeat(2))
        noisy.edge_index, noisy.edge_attr = add_self_loops(
            noisy.edge_index, noisy.edge_attr, 1.0, noisy.num_nodes
        )
        assert index_of(transform, noisy) == index_of(transform, clean), seed


def test_loops_on_some_nodes_do_not_outrank_features():
    clean = featured(nx.wheel_graph(8))
    noisy = copy.copy(clean)
    noisy.edge_index = torch.cat(
        [clean.edge_index, clean.edge_index[:, :5], torch.tensor([[3, 5], [3, 5]])], 1
    )
    assert index_of(PatchySAN(edges=True), noisy) == index_of(PatchySAN(), clean)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_coo])
@pytest.mark.parametrize("direction", ["in", "out"])
def test_adj_t_gives_the_fields_of_edge_index(layout, direction):
    transform = PatchySAN(direction=direction)
    for seed in range(80):
        data = random_graph(seed).coalesce()
        if "edge_attr" in data:
            data.edge_weight = data.pop("edge_attr").flatten()
        sparse = T.ToSparseTensor(layout=layout)(data)
        assert "edge_index" not in sparse
        assert index_of(transform, sparse) == index_of(transform, data), seed


@pytest.mark.parametrize(
    ("attributes", "error", "cause"),
    [
        (
            {"edge_index": torch.tensor([[0, 1], [1, 2], [2, 0]])},
            ValueError,
            r"\[2, num_edges\].*Transpose",
        ),
        ({"edge_index": torch.tensor([0, 1])}, ValueError, r"\[2, num_edges\]"),
        ({"edge_index": torch.tensor([[0.0], [1.0]])}, TypeError, "integer dtype"),
        ({"edge_index": torch.tensor([[True], [False]])}, TypeError, "integer dtype"),
        ({"edge_index": [[0], [1]]}, TypeError, "must be a tensor"),
        ({"edge_index": torch.tensor([[0], [-1]])}, ValueError, "negative node id -1"),
        (
            {"edge_index": torch.tensor([[3], [0]], dtype=torch.int32)},
            ValueError,
            "'num_nodes' is 3",
        ),
        ({"edge_index": None, "adj_t": torch.eye(4).to_sparse()}, ValueError, r"shape \[3, 3\]"),
        ({"edge_index": None, "pos": torch.ones(3, 2)}, ValueError, "KNNGraph"),
        ({"x": torch.ones(2, 1)}, ValueError, "'x' must have one row for each of the 3 nodes"),
        (
            {"edge_attr": torch.ones(5)},
            ValueError,
            "'edge_attr' must have one row for each of the 1 edges",
        ),
        ({"edge_type": ["single"]}, TypeError, "'edge_type' must be a tensor"),
    ],
)
def test_malformed_graphs_are_refused_before_any_kernel_runs(attributes, error, cause, monkeypatch):
    transform = PatchySAN()
    monkeypatch.setattr("torch_geometric_patchy.transform.patchy_san.build_fields", None)
    with pytest.raises(error, match=cause):
        transform(Data(**{"edge_index": torch.tensor([[0], [1]]), "num_nodes": 3, **attributes}))


def test_other_containers_are_refused():
    hetero = HeteroData()
    hetero["a"].x = torch.ones(2, 1)
    for data in (hetero, Batch.from_data_list([hetero])):
        with pytest.raises(TypeError, match=r"to_homogeneous\(\)"):
            PatchySAN()(data)
    with pytest.raises(TypeError, match="transform_dataset"):
        PatchySAN()([Data()])


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({"k": 0}, "'k' must be an integer from 1 to 1024, got 0"),
        ({"k": 2000}, "from 1 to 1024"),
        ({"k": 2.5}, "'k' must be an integer"),
        ({"k": True}, "'k' must be an integer"),
        ({"width": -1}, "'width' must be None or an integer from 1"),
        ({"width": 3, "stride": 0}, "'stride' must be an integer from 1"),
        ({"stride": 2}, "needs a 'width'"),
        ({"labeling": "nauty"}, "a callable or one of 'wl', 'degree', 'betweenness'"),
        ({"direction": "up"}, "'in', 'out', 'both'"),
        ({"scope": "all"}, "'graph', 'field'"),
        ({"edges": "no"}, "True or False"),
        ({"wl_iterations": -1}, "None or an integer from 0"),
        ({"wl_iterations": 1, "labeling": "core"}, "needs labeling='wl'"),
        ({"node_attrs": ["y"]}, "leak"),
        ({"node_attrs": ["train_mask"]}, "leak"),
        ({"edge_attrs": 3}, "list of attribute names"),
    ],
)
def test_bad_arguments_are_refused_when_built(options, allowed):
    with pytest.raises((ValueError, TypeError), match=allowed):
        PatchySAN(**options)


def test_only_the_named_attributes_break_ties():
    star = from_nx(
        nx.star_graph(3), y=torch.arange(4), train_mask=torch.arange(4) > 2, charge=torch.arange(4)
    )
    assert index_of(PatchySAN(4, 1), star) == [[0, 1, 2, 3]]
    assert index_of(PatchySAN(4, 1, node_attrs=["charge"]), star) == [[0, 3, 2, 1]]
    with pytest.raises(ValueError, match="'node_attrs' names 'mass'"):
        PatchySAN(node_attrs=["mass"])(star)


def test_a_callable_sees_the_graph_as_numbered_and_high_scores_come_first():
    star = from_nx(nx.star_graph(3), score=torch.tensor([0.0, 1.0, 3.0, 2.0]))
    for scope in ("graph", "field"):
        assert index_of(PatchySAN(3, 2, labeling=lambda d: d.score, scope=scope), star) == [
            [2, 0, 3],
            [3, 0, 2],
        ]
    assert PatchySAN(labeling=lambda d: d.score).label_ranks(star).tolist() == [3, 2, 0, 1]
    assert PatchySAN(labeling=lambda d: torch.tensor([0.0, -0.0, 0.0, 1])).label_ranks(
        star
    ).tolist() == [1, 1, 1, 0]
    with pytest.raises(ValueError, match="one score for each of the 4 nodes"):
        PatchySAN(labeling=lambda d: torch.ones(3))(star)
    with pytest.raises(ValueError, match="NaN"):
        PatchySAN(labeling=lambda d: d.score / 0 * 0)(star)


def test_repr_names_every_setting_and_tells_lambdas_apart():
    assert repr(PatchySAN(5, edges=True)) == (
        "PatchySAN(k=5, width=None, stride=1, labeling='wl', edges=True, direction='in', "
        "scope='graph', use_attributes=False, node_attrs=None, edge_attrs=None, "
        "wl_iterations=None, exact=True)"
    )

    def column(i):
        return lambda data: data.x[:, i]

    labelings = [
        column(0),
        column(1),
        lambda d: d.z,
        lambda d: -d.z,
        by_degree,
        functools.partial(by_degree),
    ]
    texts = [repr(PatchySAN(labeling=labeling)) for labeling in labelings]
    assert len(set(texts)) == len(texts)
    assert not any("<" in text or "0x" in text for text in texts)
    assert repr(PatchySAN(labeling=column(0))) == texts[0]


def test_the_callers_data_is_never_changed():
    def meddling(data):
        data.x = None
        return by_degree(data)

    graph = PatchySAN(3)(featured(nx.petersen_graph(), edge_dim=2))
    for data in (graph, Batch.from_data_list([graph, graph])):
        before = data.clone()
        out = PatchySAN(5, edges=True, labeling=meddling)(data)
        assert type(out) is type(data)
        assert out.x is data.x
        assert same(data.patches, before.patches)
        assert all(data[key].equal(before[key]) for key in ("x", "edge_index", "edge_attr"))
    assert same(data[1].patches, graph.patches)


@pytest.mark.parametrize("options", OPTIONS)
def test_a_batch_or_a_dataset_equals_its_graphs(options, monkeypatch):
    monkeypatch.setattr(builder, "_MIN_WORK_PER_TASK", 20)
    transform, graphs = PatchySAN(**options), mixed_graphs()
    each = [transform(graph) for graph in graphs]
    batch = transform(Batch.from_data_list(graphs))
    assert same(batch.patches, Batch.from_data_list(each).patches)
    check_patches(batch)
    for together in (batch.to_data_list(), transform.transform_dataset(graphs)):
        assert all(same(a.patches, b.patches) for a, b in zip(each, together, strict=True))


def test_a_batch_whose_edges_are_not_listed_graph_by_graph():
    batch = Batch.from_data_list(mixed_graphs())
    order = torch.randperm(batch.num_edges)
    shuffled = copy.copy(batch)
    shuffled.edge_index, shuffled.edge_attr = batch.edge_index[:, order], batch.edge_attr[order]
    tensors = [
        gather_patch_edges(b.edge_index, PatchySAN(edges=True)(b).patches, b.edge_attr)
        for b in (batch, shuffled)
    ]
    assert tensors[0].equal(tensors[1])
    with pytest.raises(ValueError, match="changed after batching"):
        PatchySAN(labeling=by_degree)(shuffled)
    with pytest.raises(ValueError, match="other batches"):
        PatchySAN()(Batch.from_data_list([batch, batch]))
    shuffled.edge_index[:, 0] = torch.tensor([0, batch.num_nodes - 1])
    with pytest.raises(ValueError, match="between two graphs"):
        PatchySAN()(shuffled)


def test_transform_dataset_follows_subsets_and_transforms(mutag):
    transform = PatchySAN(edges=True)
    with_loops = TUDataset(mutag.root, "MUTAG", transform=T.AddSelfLoops("edge_attr"))
    for dataset in (mutag, mutag.shuffle(), mutag[5:9], mutag[:1], mutag[:0], with_loops):
        result = transform.transform_dataset(dataset)
        assert isinstance(result, InMemoryDataset)
        for data, original in zip(result, dataset, strict=True):
            assert "patches" not in original
            assert same(data.patches, transform(original).patches)
            assert data.y == original.y


def test_transform_dataset_names_the_bad_graph():
    with pytest.raises(ValueError, match="of graph 1 has the node id 2"):
        PatchySAN().transform_dataset([from_edges([(0, 2)], 3), from_edges([(0, 2)], 2)])


def test_as_transform_and_as_saved_pre_transform(tu_root):
    root, transform = (
        tu_root("MUTAG"),
        T.Compose([T.ToUndirected(), PatchySAN(edges=True, width=17)]),
    )
    TUDataset(root, "MUTAG", pre_transform=transform)
    reloaded = TUDataset(root, "MUTAG", pre_transform=transform)
    live = TUDataset(root, "MUTAG", transform=transform, force_reload=True)
    assert all(same(a.patches, b.patches) for a, b in zip(reloaded, live, strict=True))
    with pytest.warns(UserWarning, match="force_reload"):
        TUDataset(root, "MUTAG", pre_transform=PatchySAN())


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_in_loader_workers(start):
    dataset = PatchySAN(1).transform_dataset(mixed_graphs())
    dataset.transform = PatchySAN(labeling=lambda data: data.x[:, 0], edges=True)
    in_workers = DataLoader(dataset, 8, num_workers=1, multiprocessing_context=start)
    for a, b in zip(in_workers, DataLoader(dataset, 8), strict=True):
        assert same(a.patches, b.patches)


def test_pickles_and_deep_copies():
    transform, data = PatchySAN(4, labeling=lambda graph: graph.x[:, 0]), featured(nx.path_graph(7))
    for twin in (pickle.loads(pickle.dumps(transform)), copy.deepcopy(transform)):
        assert repr(twin) == repr(transform)
        assert index_of(twin, data) == index_of(transform, data)


@pytest.mark.parametrize("labeling", ["wl", "eigenvector"])
def test_four_threads_sharing_a_transform_agree_with_one(labeling):
    graphs = [random_graph(seed) for seed in range(150)]
    graphs += [from_nx(nx.random_regular_graph(3, n, seed=n)) for n in range(20, 120, 4)]
    transform = PatchySAN(edges=True, labeling=labeling)
    expected = [transform(graph).patches for graph in graphs]
    pieces._remembered.cache_clear()
    centrality._remembered.cache_clear()
    with ThreadPoolExecutor(4) as pool:
        found = [data.patches for data in pool.map(transform, graphs[::-1])][::-1]
    assert all(map(same, found, expected))


@pytest.mark.parametrize(
    ("module", "limit", "options", "advice"),
    [
        (solver, "MAX_SEARCH_NODES", {}, "exact=False"),
        (builder, "MAX_SLOTS", {}, "smaller 'k' or 'width'"),
        (builder, "MAX_EDGES", {}, "limit for one call"),
        (links, "MAX_LINKS", {"edges": True}, "edges=False"),
        (centrality, "MAX_PATH_STEPS", {"labeling": "betweenness"}, "searches from every node"),
        (
            centrality,
            "MAX_PATH_STEPS",
            {"labeling": "closeness", "scope": "field"},
            "searches from every node",
        ),
        (field_scope_limits, "MAX_SQUARED_DEGREES", {"scope": "field"}, "scope='graph'"),
    ],
)
def test_limits(module, limit, options, advice, monkeypatch):
    torus, transform = from_nx(nx.grid_2d_graph(12, 12, periodic=True)), PatchySAN(**options)
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(ValueError, match=advice):
        transform(torus)
    if module is solver:
        assert len(index_of(PatchySAN(exact=False), torus)) == 144


def test_an_interrupt_in_the_solver_passes_through_the_kernel(monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    graph = from_nx(nx.grid_2d_graph(20, 25, periodic=True))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(solver, "_bliss", interrupted)
        PatchySAN()(graph)
    assert len(index_of(PatchySAN(), graph)) == 500
