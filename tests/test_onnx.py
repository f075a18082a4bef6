import networkx as nx
import onnxruntime
import pytest
import torch
from graphs import featured, inputs
from torch_geometric.data import Batch

from torch_geometric_patchy import PatchyNet, PatchySAN, RoleNet
from torch_geometric_patchy.nn import CategoricalEncoder

RECIPE = {"neighbors": True, "normalize": True, "root_weight": True}


def batch_of(shapes):
    graphs = [featured(shape, 1, 2, seed) for seed, shape in enumerate(shapes)]
    graphs = [graph.update({"x": (graph.x > 0).long()}) for graph in graphs]
    return PatchySAN(6, edges=True, roles=True)(Batch.from_data_list(graphs))


@pytest.mark.parametrize(
    ("network", "options"),
    [
        (PatchyNet, {"edge_dim": 2, **RECIPE}),
        (RoleNet, {"edge_dim": 2, "pool": ["sum", "mean", "max"]}),
    ],
)
def test_the_stacks_agree_in_onnxruntime_on_other_graphs(network, options, tmp_path):
    model = network(8, 8, 2, 3, 6, node_encoder=CategoricalEncoder(2, 8), **options).eval()
    first = batch_of([nx.wheel_graph(9), nx.path_graph(5), nx.cycle_graph(6)])
    free = torch.export.Dim.AUTO
    shapes = {0: free}, {1: free}, {key: {0: free} for key in first.patches}, {0: free}
    names = ["x", "edge_index", *first.patches, "edge_attr"]
    file = tmp_path / "model.onnx"
    torch.onnx.export(model, inputs(first), file, input_names=names, dynamic_shapes=shapes)
    threads = onnxruntime.SessionOptions()
    threads.intra_op_num_threads = 4
    session = onnxruntime.InferenceSession(file, threads)
    for others in (
        [nx.karate_club_graph(), nx.complete_graph(8), nx.empty_graph(1), nx.star_graph(20)],
        [nx.path_graph(2)],
        [nx.barabasi_albert_graph(300, 3, seed=seed) for seed in range(30)],
    ):
        batch = batch_of(others)
        given = {**batch.to_dict(), **batch.patches}
        (out,) = session.run(None, {i.name: given[i.name].numpy() for i in session.get_inputs()})
        torch.testing.assert_close(torch.tensor(out), model(*inputs(batch)), rtol=1e-3, atol=1e-3)
