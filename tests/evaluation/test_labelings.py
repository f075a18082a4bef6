import networkx as nx
import pytest
import torch
from graphs import from_nx

from torch_geometric_patchy import PatchySAN, compare_labelings, gather_patch_edges


def test_it_estimates_the_mean_distance_over_all_pairs():
    """These graphs have at most six nodes, so no neighborhood is cut."""
    graphs = [from_nx(graph) for graph in nx.graph_atlas_g()[:200:7]]
    matrices = (
        torch.cat([gather_patch_edges(None, PatchySAN(6, edges=True)(g).patches) for g in graphs])
        .flatten(1)
        .double()
    )
    distances = torch.cdist(matrices, matrices, p=1)
    (found,) = compare_labelings(graphs, ["wl"], 6).values()
    assert found["stderr"] == pytest.approx(distances.std().item() / 100, rel=0.05)
    assert found["mean"] == pytest.approx(distances.mean().item(), abs=4 * found["stderr"])


def test_all_labelings_get_the_same_roots_and_the_seed_decides_them():
    graph = from_nx(nx.karate_club_graph())
    labelings = {"a": "degree", "b": lambda data: data.edge_index[1].bincount(), "c": "random"}
    found = compare_labelings(graph, labelings, num_pairs=50)
    assert found["a"] == found["b"] != found["c"]
    assert found == compare_labelings(graph, labelings, num_pairs=50)
    assert found != compare_labelings(graph, labelings, num_pairs=50, seed=1)


@pytest.mark.parametrize("scope", ["graph", "field"])
def test_a_random_labeling_loses_to_wl(mutag, scope):
    wl, chance = compare_labelings(mutag, ["wl", "random"], scope=scope).values()
    assert wl["mean"] + 4 * wl["stderr"] < chance["mean"] - 4 * chance["stderr"]


@pytest.mark.parametrize(
    "graph", [nx.karate_club_graph(), nx.barabasi_albert_graph(2000, 3, seed=0)]
)
def test_a_random_labeling_gains_nothing_by_avoiding_hubs(graph):
    wl, chance = compare_labelings(from_nx(graph), ["wl", "random"]).values()
    assert wl["mean"] < chance["mean"]


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="one of 'wl'"):
        compare_labelings([from_nx(nx.path_graph(3))], ["best"])
    with pytest.raises(ValueError, match="no nodes"):
        compare_labelings([], ["wl"])
