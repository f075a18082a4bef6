import networkx as nx
import pytest
import torch
from graphs import featured

from torch_geometric_patchy import PatchyLoader, PatchyNet, PatchySAN, patch_index


@pytest.fixture
def graph():
    data = featured(nx.gnm_random_graph(400, 700, seed=0, directed=True), edge_dim=2)
    data.y = torch.arange(400)
    return data


@pytest.mark.parametrize("num_layers", [1, 3])
@pytest.mark.parametrize("options", [{}, {"edge_dim": 2}, {"num_hops": 2, "attention": True}])
def test_output_equals_that_on_the_whole_graph(graph, num_layers, options):
    data = PatchySAN(4, edges="edge_dim" in options)(graph)
    model = PatchyNet(3, 8, num_layers, 2, 4, pool=None, **options).eval()
    whole = model(data.x, data.edge_index, data.patches, data.edge_attr)
    seen = []
    for batch in PatchyLoader(data, num_layers, data.y % 3 == 0, batch_size=16, shuffle=True):
        targets = batch.n_id[: batch.batch_size]
        out = model(batch.x, batch.edge_index, batch.patches, batch.edge_attr)
        torch.testing.assert_close(out[: batch.batch_size], whole[targets])
        assert batch.y.equal(batch.n_id)
        seen += targets.tolist()
    assert sorted(seen) == list(range(0, 400, 3))


def test_it_gathers_just_the_nodes_that_fields_reach(graph):
    data = PatchySAN(4)(graph)
    fields = patch_index(data.patches).tolist()
    (batch,) = PatchyLoader(data, 2, torch.tensor([7, 3, 7]), batch_size=3, num_workers=1)
    reached = {w for root in (7, 3) for v in fields[root] if v >= 0 for w in fields[v]} - {-1}
    assert batch.n_id[:3].tolist() == [7, 3, 7]
    assert sorted(batch.n_id[1:].tolist()) == sorted(reached)


def test_bad_input_is_refused(graph):
    with pytest.raises(ValueError, match="PatchySAN adds"):
        PatchyLoader(graph, 2)
    with pytest.raises(ValueError, match="width=None"):
        PatchyLoader(PatchySAN(width=5)(graph), 2)
    for nodes in (torch.tensor([400]), torch.tensor([-1]), torch.ones(3, dtype=torch.bool)):
        with pytest.raises(ValueError, match="input_nodes"):
            PatchyLoader(PatchySAN()(graph), 2, nodes)
