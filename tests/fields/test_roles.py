"""The kernel that finds roles, against their definition on networkx."""

import networkx as nx
import oracle
import pytest
from graphs import from_nx, random_graph
from torch_geometric.data import Batch

from torch_geometric_patchy import PatchySAN
from torch_geometric_patchy.patches.roles import found_roles, stored_roles


def rows(roles):
    return sorted((root, v, int(roles.codes[role])) for root, v, role in roles.members.tolist())


def expected_rows(data, k):
    graph, edges = oracle.search_graph(data), data.edge_index.t().tolist()
    return sorted(
        (root, v, code)
        for root in graph
        for v, code in oracle.role_codes(graph, root, k).items()
        for _ in range(edges.count([v, root]) if v in graph.pred[root] else 1)
    )


@pytest.mark.parametrize("k", [1, 2, 4, 7, 24])
def test_random_multigraphs(k):
    batch = Batch.from_data_list([without_edge_attr(random_graph(50 * k + i)) for i in range(50)])
    found = rows(found_roles(batch.edge_index, batch.num_nodes, k))
    assert found == expected_rows(batch, k)
    assert rows(stored_roles(PatchySAN(k, roles=True)(batch).patches, k)) == found


def without_edge_attr(data):
    data.edge_attr = None
    return data


GRAPHS = {
    "long ring": nx.cycle_graph(37),
    "fused rings": nx.hexagonal_lattice_graph(2, 3),
    "mesh": nx.triangular_lattice_graph(4, 8),
    "cube": nx.hypercube_graph(5),
    "many parents": nx.complete_bipartite_graph(6, 7),
    "hubs": nx.barabasi_albert_graph(90, 2, seed=0),
    "as many branches as fit": nx.wheel_graph(64),
    "one more": nx.wheel_graph(65),
    "sparse": nx.gnm_random_graph(80, 95, seed=0),
    "directed": nx.gnm_random_graph(60, 150, seed=0, directed=True),
}


@pytest.mark.parametrize("k", [10, 24, 100])
@pytest.mark.parametrize("name", GRAPHS)
def test_rings_meshes_and_hubs(name, k):
    data = from_nx(GRAPHS[name])
    assert rows(found_roles(data.edge_index, data.num_nodes, k)) == expected_rows(data, k)


@pytest.mark.parametrize("size", range(3, 13))
def test_each_node_of_a_ring_knows_its_size(size):
    data = from_nx(nx.tadpole_graph(size, 2))
    rings = {
        (root, v): code >> 20 for root, v, code in rows(found_roles(data.edge_index, size + 2, 24))
    }
    assert all(ring == (max(pair) < size) << size - 3 for pair, ring in rings.items())


def test_a_clique_costs_its_edges():
    data = from_nx(nx.complete_graph(300))
    members, codes = found_roles(data.edge_index, 300, 24)
    assert (len(members), len(codes)) == (300 * 300, 2)
