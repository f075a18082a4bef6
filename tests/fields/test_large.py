"""Graphs large enough to be renumbered for the cache."""

import networkx as nx
import numpy as np
import oracle
import pytest
import torch
from graphs import from_edges, from_nx, is_invariant, renumber
from torch_geometric.data import Batch

from torch_geometric_patchy import PatchySAN, patch_index
from torch_geometric_patchy.fields.locality import MIN_NODES


@pytest.fixture(scope="module")
def forest():
    """Random trees with a few more edges, of which some go one way, and isolated nodes."""
    rng = np.random.default_rng(0)
    edges = [(v, int(rng.integers(max(v - 50, 0), v))) for v in range(1, MIN_NODES) if v % 999]
    edges += [edge[::-1] for edge in edges] + rng.integers(MIN_NODES, size=(500, 2)).tolist()
    data = from_edges(edges, MIN_NODES + 9, x=torch.tensor(rng.integers(2, size=MIN_NODES + 9)))
    data.edge_weight = torch.tensor(rng.integers(2, size=len(edges))).float()
    return renumber(data, 0)


def test_fields_agree_with_the_oracle(forest):
    graph = oracle.search_graph(forest)
    ranks = oracle.wl_ranks(graph, 2, forest.x.view(-1, 1))
    transform = PatchySAN(wl_iterations=2, use_attributes=True)
    for root, field in list(enumerate(patch_index(transform(forest).patches).tolist()))[::100]:
        assert field[0] == root
        oracle.check_field(field, graph, 10, ranks)
    assert oracle.dense_ranks(dict(enumerate(transform.label_ranks(forest).tolist()))) == ranks


@pytest.mark.parametrize("options", [{}, {"width": 5000, "stride": 10, "scope": "field"}])
def test_invariance(forest, options):
    assert is_invariant(PatchySAN(5, edges=True, **options), forest, 1)


@pytest.mark.parametrize("width", [None, 7])
def test_a_batch_of_large_and_small_graphs(forest, width):
    small = from_nx(nx.petersen_graph(), x=torch.zeros(10).long(), edge_weight=torch.ones(30))
    graphs, transform = [renumber(small, 0), forest, renumber(small, 1)], PatchySAN(width=width)
    together = transform(Batch.from_data_list(graphs)).patches["slots"]
    assert together.equal(torch.cat([transform(graph).patches["slots"] for graph in graphs]))
