from collections import defaultdict
from functools import partial

import networkx as nx
import oracle
import pytest
import torch
from graphs import from_nx, index_of, random_graph, renumber

from torch_geometric_patchy import PatchySAN, gather_patch_edges, patch_hops, patch_index
from torch_geometric_patchy.choices import LABELINGS

SHAPES = [
    nx.path_graph(40),
    nx.grid_2d_graph(5, 7),
    nx.karate_club_graph(),
    nx.balanced_tree(2, 4),
    nx.barabasi_albert_graph(60, 2, seed=0),
    nx.random_labeled_tree(80, seed=1),
    nx.gnp_random_graph(40, 0.06, seed=2, directed=True),
]


def samples(count):
    return [*(renumber(from_nx(graph), 0) for graph in SHAPES), *map(random_graph, range(count))]


@pytest.mark.parametrize("direction", ["in", "out", "both"])
@pytest.mark.parametrize("labeling", LABELINGS)
def test_fields_are_ordered_by_hop_and_label(labeling, direction):
    for i, data in enumerate(samples(40)):
        k = [10, 1, 4, 25][i % 4]
        graph = oracle.search_graph(data, direction)
        ranks = oracle.label_ranks(graph, labeling)
        patches = PatchySAN(k, labeling=labeling, direction=direction)(data).patches
        fields = patch_index(patches).tolist()
        assert [field[0] for field in fields] == list(range(data.num_nodes))
        for field, hops in zip(fields, patch_hops(patches).tolist(), strict=True):
            expected = [hop for hop, _ in oracle.check_field(field, graph, k, ranks)]
            assert hops == expected + [-1] * (k - len(expected))


@pytest.mark.parametrize("direction", ["in", "out", "both"])
@pytest.mark.parametrize("labeling", LABELINGS)
def test_field_scope_labels_cuts_and_labels_again(labeling, direction):
    transform = PatchySAN(6, labeling=labeling, direction=direction, scope="field")
    for data in samples(12)[2:]:
        graph = oracle.search_graph(data, direction)
        patches = transform(data).patches
        for field, hops in list(
            zip(patch_index(patches).tolist(), patch_hops(patches).tolist(), strict=True)
        )[:8]:
            colors = oracle.check_field(
                field, graph, 6, None, partial(oracle.label_ranks, labeling=labeling)
            )
            assert hops[: len(colors)] == [hop for hop, _ in colors]


@pytest.mark.parametrize("use_attributes", [False, True])
@pytest.mark.parametrize("rounds", [None, 0, 1, 2, 5])
def test_roots_follow_the_order_of_full_wl_rounds(rounds, use_attributes):
    for data in samples(60):
        transform = PatchySAN(
            1, data.num_nodes, wl_iterations=rounds, use_attributes=use_attributes
        )
        ranks = oracle.wl_ranks(
            oracle.search_graph(data), rounds, data.x if use_attributes else None
        )
        roots = [root for (root,) in index_of(transform, data)]
        assert sorted(roots) == list(range(data.num_nodes))
        assert [ranks[root] for root in roots] == sorted(ranks.values())


@pytest.mark.parametrize("scope", ["graph", "field"])
@pytest.mark.parametrize(("width", "stride"), [(3, 1), (4, 3), (100, 2), (2, 1000)])
def test_width_takes_every_strideth_root_and_fills_up(width, stride, scope):
    for data in samples(10):
        sequence = index_of(PatchySAN(5, data.num_nodes, scope=scope), data)
        expected = (sequence[::stride] + [[-1] * 5] * width)[:width]
        assert index_of(PatchySAN(5, width, stride, scope=scope), data) == expected
        assert sorted(sequence) == index_of(PatchySAN(5, scope=scope), data)


@pytest.mark.parametrize("directed", [False, True])
def test_eigenvector_on_a_large_component(directed):
    data = from_nx(nx.gnm_random_graph(150, 700, seed=0, directed=directed))
    found = PatchySAN(labeling="eigenvector").label_ranks(data).tolist()
    assert oracle.dense_ranks(dict(enumerate(found))) == oracle.label_ranks(
        oracle.search_graph(data), "eigenvector"
    )


def test_eigenvector_on_a_path_is_a_sine():
    ranks = PatchySAN(labeling="eigenvector").label_ranks(from_nx(nx.path_graph(3000)))
    assert ranks.tolist() == [*range(2998, -1, -2), *range(0, 3000, 2)]


def test_edge_tensor_is_the_adjacency_matrix_in_slot_order():
    for seed in range(60):
        data = PatchySAN(6, [None, 5][seed % 2], edges=True)(random_graph(seed))
        weights = torch.randint(1, 9, (data.num_edges, 2)).float()
        dense = torch.zeros(data.num_nodes + 1, data.num_nodes + 1, 2)
        for (u, v), weight in zip(data.edge_index.t(), weights, strict=True):
            dense[u, v] += weight
        index = patch_index(data.patches)
        expected = dense[index[:, :, None], index[:, None, :]]
        assert gather_patch_edges(data.edge_index, data.patches, weights).equal(expected)
        assert gather_patch_edges(data.edge_index, data.patches).equal(
            (expected[..., :1] > 0).float()
        )


@pytest.mark.parametrize("scope", ["graph", "field"])
@pytest.mark.parametrize("labeling", ["wl", "degree", "constant"])
def test_isomorphic_colored_fields_have_one_adjacency_matrix(labeling, scope):
    def label(graph):
        return (
            dict.fromkeys(graph, 0)
            if labeling == "constant"
            else oracle.label_ranks(graph, labeling)
        )

    chosen = (lambda data: torch.zeros(data.num_nodes)) if labeling == "constant" else labeling
    transform = PatchySAN(7, labeling=chosen, edges=True, direction="both", scope=scope)
    graphs = [from_nx(graph) for graph in nx.graph_atlas_g()[200::9]] + samples(60)
    matrices = defaultdict(dict)
    for data in graphs:
        data.x = torch.randn(data.num_nodes, 1)  # Attributes must not outrank the canonical form.
        data, graph = transform(data), oracle.search_graph(data, "both")
        ranks = label(graph)
        adjacency = gather_patch_edges(data.edge_index, data.patches)[..., 0] * (1 - torch.eye(7))
        for field, matrix in zip(patch_index(data.patches).tolist(), adjacency, strict=True):
            colors = oracle.check_field(field, graph, 7, ranks, label if scope == "field" else None)
            pattern = tuple(colors.index(color) for color in colors)
            key = pattern, *(tuple(sorted(matrix.sum(d).tolist())) for d in (0, 1))
            matrices[key][matrix.numpy().tobytes()] = matrix.numpy()

    for (pattern, *_), different in matrices.items():
        seen = []
        for matrix in different.values():
            graph = nx.DiGraph(matrix)
            nx.set_node_attributes(graph, dict(enumerate(pattern)), "color")
            assert not any(nx.is_isomorphic(graph, other, node_match=dict.__eq__) for other in seen)
            seen.append(graph)
