"""Neither layer takes the fields of another graph, or input that it would ignore."""

import copy

import networkx as nx
import pytest
import torch
import torch_geometric.transforms as T
from graphs import featured, inputs
from torch_geometric.data import Batch
from torch_geometric.utils import k_hop_subgraph

from torch_geometric_patchy import PatchyConv, PatchyNet, PatchySAN, RoleConv, RoleNet

pytestmark = pytest.mark.parametrize("layer", [PatchyConv, RoleConv])


def fields(graph):
    return PatchySAN(edges=True, roles=True)(featured(graph, edge_dim=2))


def with_edges(data, edge_index):
    return copy.copy(data).update({"edge_index": edge_index})


def assert_refused(conv, data):
    with pytest.raises(ValueError, match="Apply PatchySAN after"):
        conv(*inputs(data, conv))
    # Under a transform, the check is the one that devices and compiled code run.
    with pytest.raises(ValueError, match="Apply PatchySAN after"):
        torch.func.grad(lambda x: conv(x, *inputs(data, conv)[1:]).sum())(data.x)


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.subgraph(torch.arange(20)),
        lambda d: d.subgraph(torch.randperm(34)),
        lambda d: d.subgraph(k_hop_subgraph(0, 1, d.edge_index)[0]),
        lambda d: d.edge_subgraph(torch.arange(100)),
        lambda d: T.RandomLinkSplit(is_undirected=True)(d)[0],
        lambda d: T.RandomLinkSplit(is_undirected=True)(d)[2],
        lambda d: T.VirtualNode()(d),
        lambda d: with_edges(d, d.edge_index.sort(0).values),
        lambda d: with_edges(d, 33 - d.edge_index),
    ],
)
def test_stale_fields_are_refused(layer, change):
    stale = change(fields(nx.karate_club_graph()))
    for given in (stale, Batch.from_data_list([stale, stale])):
        assert_refused(layer(3, 4, 10), given)


def test_reversed_edges_are_refused_only_where_they_differ(layer):
    conv, directed = layer(3, 4, 10), fields(nx.gnm_random_graph(20, 40, seed=0, directed=True))
    assert_refused(conv, with_edges(directed, directed.edge_index.flip(0)))
    data = fields(nx.karate_club_graph())
    flipped = with_edges(data, data.edge_index.flip(0))
    assert conv(*inputs(flipped, conv)).equal(conv(*inputs(data, conv)))


@pytest.mark.parametrize("sizes", [(9, 9, 9), (8, 9, 10)])
def test_the_same_graphs_in_another_order_are_refused(layer, sizes):
    graphs = [fields(nx.gnm_random_graph(size, 14, seed=i)) for i, size in enumerate(sizes)]
    batch = Batch.from_data_list(graphs)
    batch.patches = Batch.from_data_list(graphs[::-1]).patches
    assert_refused(layer(3, 4, 10), batch)


def test_edge_attr_without_edge_dim_is_refused(layer):
    data, network = fields(nx.karate_club_graph()), PatchyNet if layer is PatchyConv else RoleNet
    for model in (layer(3, 4, 10), network(3, 4, 2, 2, 10)):
        for values in (data.edge_attr, data.edge_attr[:, 0]):
            with pytest.raises(ValueError, match="would ignore 'edge_attr'"):
                model(data.x, data.edge_index, data.patches, values)
