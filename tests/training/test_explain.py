import copy

import networkx as nx
import numpy as np
import pytest
import torch
from graphs import from_nx
from sklearn.metrics import roc_auc_score
from torch_geometric.explain import Explainer, GNNExplainer

from torch_geometric_patchy import PatchyNet, PatchySAN, RoleNet, fit
from torch_geometric_patchy.nn import CategoricalEncoder


def planted(seed, kind):
    """A random tree. In odd ones the first five nodes are a ring, or three spell 1-2-1."""
    rng, has_motif = np.random.default_rng(seed), seed % 2
    graph = nx.cycle_graph(5) if kind == "ring" and has_motif else nx.path_graph(5)
    graph.add_edges_from((v, rng.integers(max(0, v - 4), v)) for v in range(5, 20))
    x = torch.tensor(rng.choice([0, 3], (20, 1)))
    if kind == "types":
        x[:3, 0] = torch.tensor([1, 2, 1]) if has_motif else x[:3, 0]
    motif = torch.arange(20) < (5 if kind == "ring" else 3)
    return from_nx(graph, x=x, y=torch.tensor([has_motif]), motif=motif)


@pytest.mark.parametrize("kind", ["ring", "types"])
def test_the_planted_motif_scores_highest(kind):
    predictor = fit([planted(seed, kind) for seed in range(200)], epochs=8, progress=False)
    unseen = [planted(seed, kind) for seed in range(201, 241, 2)]
    scores = [predictor.explain(graph) for graph in unseen]
    areas = [roc_auc_score(graph.motif, each) for graph, each in zip(unseen, scores, strict=True)]
    motif = unseen[0].motif
    assert all(each[motif].mean() > each[~motif].mean() for each in scores)
    assert np.mean(areas) > 0.8
    # A ring has no features of its own, so a node that hangs from it can serve the network as well.
    assert kind == "ring" or np.mean([motif[each.argmax()] for each in scores]) >= 0.9


@pytest.mark.parametrize("model", ["role", "patchy", "gin"])
def test_symmetric_nodes_score_alike_and_the_scores_add_up(model):
    graphs = [
        planted(seed, "ring").update({"y": torch.tensor([seed % 5 / 2])}) for seed in range(30)
    ]
    predictor = fit(graphs, model, epochs=2, progress=False)
    star = from_nx(nx.balanced_tree(3, 2), x=torch.tensor([3] + [0] * 12))
    scores = predictor.explain(star)
    torch.testing.assert_close(scores, scores[[0] + [1] * 3 + [4] * 9])
    shape = from_nx(nx.grid_2d_graph(5, 5), x=torch.zeros(25).long())
    square = predictor.explain(shape).view(5, 5)
    torch.testing.assert_close([square.t(), square.flip(0)], [square] * 2, rtol=1e-5, atol=1e-6)
    with predictor.model.lin.register_forward_hook(lambda module, given, out: 0 * out):
        without_features = predictor.predict(star)
    expected = (predictor.predict(star) - without_features).item()
    assert scores.sum() == pytest.approx(expected, rel=0.1, abs=0.04)


def test_a_nodes_prediction_rests_on_its_own_component():
    data = from_nx(nx.disjoint_union(*[nx.path_graph(20)] * 2), x=torch.randn(40, 2))
    predictor = fit(data.update({"y": torch.arange(40) % 2}), epochs=2, progress=False)
    scores = predictor.explain(data, node=3)
    assert scores[3] != 0
    assert not scores[20:].any()
    with pytest.raises(ValueError, match="'node' is needed"):
        predictor.explain(data)


@pytest.mark.parametrize("network", [PatchyNet, RoleNet])
@pytest.mark.parametrize("mask_type", ["object", "attributes", "common_attributes"])
def test_pygs_explainer_masks_integer_codes(network, mask_type):
    data = PatchySAN(4, roles=True)(from_nx(nx.path_graph(12), x=torch.zeros(12, 2).long()))
    model = network(8, 8, 1, 2, 4, node_encoder=CategoricalEncoder([3, 2], 8), pool=None)
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(model, GNNExplainer(epochs=3), "model", config, node_mask_type=mask_type)
    mask = explainer(data.x, data.edge_index, index=5, patches=data.patches).node_mask
    marked = mask.all(1).nonzero().flatten().tolist()
    assert (
        marked == [0]
        if mask_type == "common_attributes"
        else {4, 5, 6} <= {*marked} < {*range(3, 8)}
    )


def test_the_encoder_sums_embeddings_whatever_form_the_codes_have():
    encoder, codes = CategoricalEncoder([3, 2], 4), torch.tensor([[0, 1], [2, 0], [0, 0]])
    parts = torch.stack([table(codes[:, i]) for i, table in enumerate(encoder.tables)], 1)
    torch.testing.assert_close(encoder(codes), parts.sum(1))
    torch.testing.assert_close(encoder(encoder.one_hot(codes)), parts.sum(1))
    mask = torch.randn(3, 2, requires_grad=True)
    outs = encoder(codes * mask.sigmoid()), (parts * mask.sigmoid().unsqueeze(2)).sum(1)
    torch.testing.assert_close(*((out, torch.autograd.grad(out.sum(), mask)) for out in outs))
    with pytest.raises(ValueError, match="one_hot"):
        encoder(codes * 0.5)
    with pytest.raises(ValueError, match="past the numbers"):
        encoder(codes + 1)
    lenient = copy.deepcopy(encoder)
    lenient.allows_unknown = True
    torch.testing.assert_close(lenient(torch.tensor([[0, 7]])), parts[:1, 0])
