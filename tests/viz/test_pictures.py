import io
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import oracle
import pytest
import torch
from graphs import featured, from_edges, from_nx
from matplotlib import pyplot

from torch_geometric_patchy import PatchyConv, PatchySAN, RoleConv, gather_patch_edges, patch_index
from torch_geometric_patchy.viz import (
    learn_motifs,
    plot_comparison,
    plot_explanation,
    plot_field,
    plot_filters,
    plot_motifs,
    top_fields,
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def texts_of(figure):
    file = io.BytesIO()
    with pyplot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    return [
        element.text for element in ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")
    ]


@pytest.mark.parametrize(
    "options",
    [{}, {"scope": "field", "direction": "out"}, {"labeling": lambda d: d.x[:, 0], "width": 3}],
)
def test_the_picture_shows_the_transforms_own_field(options):
    data = featured(nx.gnm_random_graph(30, 130, seed=0, directed=True))
    data.node_names = [f"n{v}" for v in range(30)]
    figure, (_, ax) = pyplot.subplots(2)
    assert plot_field(data, "n5", PatchySAN(6, **options), ax) is figure
    patches = PatchySAN(6, **{**options, "width": None}, edges=True)(data).patches
    matrix = ax.child_axes[-1]
    assert [text.get_text() for text in matrix.texts] == [
        f"n{v}" for v in patch_index(patches)[5] if v >= 0
    ]
    assert np.array_equal(
        matrix.collections[0].get_array().reshape(6, 6),
        gather_patch_edges(None, patches)[5, :, :, 0],
    )


def test_names_stay_text():
    names = ["$\\alpha$", "<b>&amp;</b>", "$x^{", "bell\a"]
    texts = texts_of(plot_field(from_nx(nx.star_graph(3), node_names=names), names[2]))
    assert {*names[:3], "bell "} <= set(texts)
    results = {
        "dataset": {"name": names[2]},
        "settings": {"scored_on": "test", "metric": "accuracy"},
        "results": {names[0]: {"folds": [0.5, 0.7]}},
    }
    assert {names[0], names[2], "60.0", "test accuracy (%)"} <= set(
        texts_of(plot_comparison(results))
    )


def test_lonely_roots_hubs_and_unknown_nodes():
    assert "9 slots left for dummies" in texts_of(plot_field(from_edges([], 1), 0))
    assert "30,001 nodes within 2 hops, 120 drawn" in texts_of(
        plot_field(from_nx(nx.star_graph(30_000)), 5)
    )
    with pytest.raises(ValueError, match=r"No node is named 'Anne'.*'Ann'"):
        plot_field(from_edges([], 2, node_names=["Ann", "Bo"]), "Anne")


def test_motifs_learn_the_field_that_every_node_has():
    motifs = learn_motifs(from_nx(nx.disjoint_union_all([nx.complete_graph(3)] * 200)), k=5)
    triangle = np.pad(1 - np.eye(3), (0, 2))
    assert motifs.machine.components_.shape == (100, 25)
    assert np.array_equal(motifs.machine.gibbs(triangle.reshape(1, -1)).reshape(5, 5), triangle)
    rng = np.random.default_rng(0)
    chance = np.mean([motifs.sample(0, rng) for _ in range(500)], axis=0)
    assert np.array_equal(chance, chance.T)
    assert chance[triangle == 1].min() > 0.9 > 0.1 > chance[triangle == 0].max()


def test_the_motif_picture_has_three_samples_for_each_unit():
    figure = plot_motifs(from_nx(nx.path_graph(450)), units=2, title="a path")
    assert {"a path", "400 of 450 nodes, around a typical one"} <= set(texts_of(figure))
    assert len(figure.axes[0].child_axes) == 1 + 2 * (1 + 3) + 1


def test_filters_show_their_weights_and_their_best_fields():
    graphs = [PatchySAN(4)(featured(nx.path_graph(9), seed=seed)) for seed in range(5)]
    conv = PatchyConv(3, 2, k=4)
    outputs = torch.cat([conv(g.x, g.edge_index, g.patches) for g in graphs])
    for matches, column in zip(top_fields(conv, graphs), outputs.t(), strict=True):
        assert [9 * match.graph + match.nodes[0] for match in matches] == column.topk(
            3
        ).indices.tolist()
    panel = plot_filters(conv, graphs, [1]).axes[0].child_axes[0]
    assert np.array_equal(panel.images[0].get_array(), conv.slot_weights()[1].detach())


def test_role_filters_show_each_roles_weights_beside_its_name():
    conv, ring = RoleConv(3, 4), featured(nx.cycle_graph(5))
    (panel, _) = plot_filters(conv, ring, [1, 3]).axes[0].child_axes
    assert [label.get_text() for label in panel.get_yticklabels()] == [
        "root, degree 2, ring of 5",
        "hop 1, degree 2, root's 2, ring of 5",
        "hop 2, 1 peer, ring of 5",
    ]
    by_node = oracle.role_codes(oracle.search_graph(ring), 0, 24)
    expected = conv.role_weights(torch.tensor([by_node[v] for v in range(3)]).int())[:, [1, 3]]
    assert panel.images[0].get_array().tolist() == expected.tolist()
    assert len(plot_filters(conv).axes[0].child_axes[0].get_yticklabels()) > 10


@pytest.mark.parametrize("graph", ["CC=O", featured(nx.path_graph(3))])
def test_an_explanation_is_red_where_it_raises_and_blue_where_it_lowers(graph):
    panel = plot_explanation(graph, torch.tensor([2.0, -1, 0]), title="$1").axes[0].child_axes[0]
    zero, lowering, raising = panel.collections[-1].get_facecolors()
    assert raising[0] > raising[2] + 0.2
    assert lowering[2] > lowering[0] + 0.1
    assert zero.min() > 0.9
    with pytest.raises(ValueError, match=r"shape \[3\]"):
        plot_explanation(graph, torch.ones(4))
