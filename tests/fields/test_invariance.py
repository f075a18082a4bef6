import math

import networkx as nx
import pytest
import torch
from graphs import from_edges, from_nx, generator, index_of, is_invariant, random_graph, renumber
from torch_geometric.datasets import TUDataset

from torch_geometric_patchy import PatchySAN
from torch_geometric_patchy.choices import LABELINGS


def whole(data, **options):
    """A transform whose fields are large enough to show any difference in the canonical order."""
    size = max(data.num_nodes, 1)
    return PatchySAN(min(size, 30), size, edges=True, **options)


def hang(base, gadget):
    return nx.rooted_product(base, gadget, 0)


def cone(*parts):
    return nx.full_join(nx.empty_graph(["apex"]), nx.disjoint_union_all(parts))


PRISM, BIPARTITE = nx.circular_ladder_graph(3), nx.complete_bipartite_graph(3, 3)
TRIANGLE, HEXAGON = nx.cycle_graph(3), nx.cycle_graph(6)
SYMMETRIC = {
    "frucht": nx.frucht_graph(),
    "rings": nx.disjoint_union_all([TRIANGLE, HEXAGON, TRIANGLE, nx.cycle_graph(4), HEXAGON]),
    "cubic pairs": nx.disjoint_union_all([PRISM, BIPARTITE, PRISM, BIPARTITE]),
    "nested": cone(
        cone(HEXAGON, HEXAGON), cone(HEXAGON, TRIANGLE, TRIANGLE), cone(nx.cycle_graph(12))
    ),
    "ring with leaves": hang(nx.cycle_graph(40), nx.star_graph(2)),
    "frucht with trees": hang(nx.frucht_graph(), nx.balanced_tree(2, 2)),
    "frucht with triangles": hang(nx.frucht_graph(), TRIANGLE),
    "ring with rings": hang(nx.cycle_graph(14), HEXAGON),
    "ring of rings": nx.Graph(
        [
            e
            for i in range(0, 84, 6)
            for e in [*nx.utils.pairwise(range(i, i + 6), cyclic=True), (i + 3, (i + 6) % 84)]
        ]
    ),
    "frucht with hexagons": hang(nx.frucht_graph(), HEXAGON),
    "large twins": nx.lexicographic_product(
        nx.random_regular_graph(3, 40, seed=1), nx.empty_graph(2)
    ),
    "large closed twins": hang(nx.random_regular_graph(3, 40, seed=1), TRIANGLE),
    "large with trees": hang(nx.random_regular_graph(3, 40, seed=1), nx.balanced_tree(2, 2)),
    "large cocktail party": nx.complete_multipartite_graph(*[2] * 35),
    "complement of rings": nx.complement(nx.disjoint_union_all([HEXAGON, TRIANGLE] * 8)),
    "dense and sparse": hang(nx.complement(nx.random_regular_graph(3, 34, seed=2)), TRIANGLE),
    "twins of several sizes": nx.disjoint_union_all(
        nx.lexicographic_product(
            nx.random_regular_graph(6 // size, 72 // size, seed=0), nx.empty_graph(size)
        )
        for size in (1, 2, 3)
    ),
    "long directed ring": nx.cycle_graph(70, nx.DiGraph),
    "open twins": nx.lexicographic_product(nx.frucht_graph(), nx.empty_graph(3)),
    "closed twins": nx.lexicographic_product(nx.frucht_graph(), nx.complete_graph(2)),
    "cocktail party": nx.complete_multipartite_graph(*[2] * 6),
    "torus": nx.grid_2d_graph(9, 8, periodic=True),
    "grid": nx.grid_2d_graph(9, 9),
    "random cubic": nx.random_regular_graph(3, 100, seed=0),
    "wheel": nx.wheel_graph(9),
    "paley tournament": nx.paley_graph(11),
    "directed rings": nx.disjoint_union_all([nx.cycle_graph(n, nx.DiGraph) for n in (3, 4, 7, 3)]),
}


def test_graph_atlas():
    for graph in nx.graph_atlas_g():
        data = from_nx(graph)
        assert is_invariant(whole(data), data), graph.name
        assert is_invariant(PatchySAN(4, edges=True, labeling="degree"), data, 1), graph.name


@pytest.mark.parametrize("options", [{}, {"labeling": "degree"}, {"use_attributes": True}])
@pytest.mark.parametrize("width", [None, 18])
def test_mutag(mutag, width, options):
    transform = PatchySAN(10, width, edges=True, **options)
    assert sum(is_invariant(transform, data) for data in mutag) == 188


def test_continuous_directed_edge_attributes(tu_root):
    dataset = TUDataset(tu_root("Cuneiform"), "Cuneiform", use_edge_attr=True)
    assert all(is_invariant(whole(data), data, 1) for data in dataset)


@pytest.mark.parametrize(("file", "step"), [("sr251256.g6", 1), ("BREC/brec_400_pairs.g6", 13)])
def test_graphs_that_wl_cannot_tell_apart(real_data, file, step):
    for graph in nx.read_graph6(real_data / "expressivity" / file)[::step]:
        data = from_nx(graph)
        assert is_invariant(whole(data), data)
        assert is_invariant(PatchySAN(edges=True), data, 1)


@pytest.mark.parametrize("name", SYMMETRIC)
@pytest.mark.parametrize("labeling", LABELINGS)
def test_symmetric_graphs(name, labeling):
    data = from_nx(SYMMETRIC[name])
    assert is_invariant(whole(data, labeling=labeling), data)
    data.edge_type = torch.randint(2, (data.num_edges,), generator=generator(0))
    assert is_invariant(whole(data, labeling=labeling), data, 1)


@pytest.mark.parametrize("direction", ["in", "out", "both"])
@pytest.mark.parametrize("scope", ["graph", "field"])
@pytest.mark.parametrize("labeling", LABELINGS)
def test_directed_attributed_multigraphs(labeling, scope, direction):
    count = 400 if (labeling, scope) == ("wl", "graph") else 50
    for seed in range(count):
        data = random_graph(seed)
        transform = PatchySAN(
            k=[4, 12, 30][seed % 3],
            width=[None, data.num_nodes][seed % 2],
            labeling=labeling,
            edges=True,
            direction=direction,
            scope=scope,
            use_attributes=seed % 5 == 0,
        )
        assert is_invariant(transform, data), seed


def test_the_check_fails_on_transforms_that_break_invariance():
    frucht = from_nx(nx.frucht_graph())
    assert not is_invariant(
        whole(frucht, labeling=lambda data: torch.arange(data.num_nodes)), frucht
    )
    assert not is_invariant(whole(frucht, exact=False), frucht)
    star = from_nx(nx.star_graph(6), x=torch.arange(7.0))
    assert not is_invariant(PatchySAN(edges=True, node_attrs=[]), star)


@pytest.mark.parametrize("key", ["x", "z", "pos", "edge_attr", "edge_type", "edge_weight"])
def test_each_usual_attribute_breaks_ties(key):
    data = from_nx(nx.petersen_graph())
    values = torch.randint(3, (data.num_edges if "edge" in key else 10,), generator=generator(1))
    data[key] = values if key in ("z", "edge_type") else values.float()
    assert is_invariant(whole(data), data, 5)
    assert not is_invariant(whole(data, node_attrs=[], edge_attrs=[]), data, 5)


ODD_VALUES = {
    torch.float32: [math.nan, math.inf, -math.inf, -0.0, 0.0, 1e-45],
    torch.float64: [math.nan, -math.inf, -0.0, 0.0, 1.0, 1 + 2**-52],
    torch.bfloat16: [math.nan, -0.0, 0.0, -1.5],
    torch.float16: [math.inf, -0.0, 0.0],
    torch.complex64: [1j, 1, -1j],
    torch.int64: [2**62, 2**62 + 1, -(2**63), 2**24 + 1, 2**24, -1],
    torch.uint8: [0, 255],
    torch.bool: [False, True],
}


@pytest.mark.parametrize("dtype", ODD_VALUES)
def test_odd_attribute_values(dtype):
    values = torch.tensor(ODD_VALUES[dtype], dtype=dtype)
    for seed in range(40):
        data = random_graph(seed)
        shape = [(), (2,), (1, 2)][seed % 3]
        data.x = values[
            torch.randint(len(values), (data.num_nodes, *shape), generator=generator(seed))
        ]
        if dtype.is_floating_point:
            data.edge_attr = values[
                torch.randint(len(values), (data.num_edges,), generator=generator(seed))
            ]
        assert is_invariant(whole(data, use_attributes=seed % 2 == 0), data), seed


def test_parallel_edges_add_up_in_an_order_that_their_values_fix():
    data = from_edges([(0, 1)] * 4 + [(1, 1)] * 3, 2)
    data.edge_attr = torch.tensor([1e8, 1.0, -1e8, 0.3, 1e8, 1.0, -1e8])
    assert is_invariant(whole(data), data, 20)


@pytest.mark.parametrize(
    "convert",
    [
        torch.Tensor.double,
        torch.Tensor.long,
        torch.Tensor.bfloat16,
        torch.Tensor.to_sparse,
        torch.Tensor.to_sparse_csr,
        lambda x: x.long() * 2**40,
        lambda x: x.t().contiguous().t(),
    ],
)
@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_the_order_of_attributes_is_numeric_whatever_their_type(convert):
    data = from_nx(nx.star_graph(40))
    data.x = torch.randint(-2, 3, (41, 4), generator=generator(0)).float()
    leaves = sorted(range(1, 41), key=lambda v: (-data.x[v]).tolist())
    data.x = convert(data.x)
    assert index_of(PatchySAN(41, 1), data) == [[0, *leaves]]


@pytest.mark.parametrize("labeling", LABELINGS)
def test_rounding_does_not_separate_equal_scores(labeling):
    """If the four corners of a grid tie, then `x` alone decides their order."""
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(23, 23))
    corners = [0, 22, 506, 528]
    for seed in range(3):
        data = from_nx(grid, x=torch.randperm(529, generator=generator(seed)).float())
        roots = [root for (root,) in index_of(PatchySAN(1, 529, labeling=labeling), data)]
        assert [v for v in roots if v in corners] == sorted(corners, key=lambda v: -data.x[v])


def test_edge_order_does_not_even_change_node_ids():
    for seed in range(50):
        data = renumber(random_graph(seed), 0)
        shuffled = data.edge_subgraph(torch.randperm(data.num_edges))
        assert index_of(PatchySAN(), shuffled) == index_of(PatchySAN(), data)
