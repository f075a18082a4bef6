"""Which recipe a data set gets, and the networks that the recipes are made of."""

import copy

import networkx as nx
import numpy as np
import pytest
import torch
from graphs import featured, from_nx
from torch.nn import functional
from torch_geometric.data import Batch, Data
from torch_geometric.nn import global_add_pool

from torch_geometric_patchy import PatchyLoader, PatchySAN, RoleNet, compare, fit
from torch_geometric_patchy.evaluation import Candidate, named_model
from torch_geometric_patchy.training import recipes
from torch_geometric_patchy.training.context import context_of
from torch_geometric_patchy.training.optimization import Optimization
from torch_geometric_patchy.training.problem import read_problem
from torch_geometric_patchy.training.splits import Split


def context_for(data, train):
    none = np.empty(0, np.int64)
    return context_of(read_problem(data, None, None), Split(np.asarray(train), none, none), 10)


@pytest.mark.parametrize("kind", ["classes", "amounts"])
def test_homophily_is_the_assortativity_of_the_training_nodes(kind):
    graph = nx.planted_partition_graph(3, 30, 0.3, 0.1, seed=0)
    y = torch.arange(90) // 30 + (0 if kind == "classes" else torch.rand(90))
    nx.set_node_attributes(graph, dict(enumerate(y.tolist())), "y")
    seen = graph.subgraph(range(0, 90, 2))
    measure = "attribute" if kind == "classes" else "numeric"
    expected = getattr(nx, f"{measure}_assortativity_coefficient")(seen, "y")
    y[1::2] = y[1::2].flip(0)  # The other nodes' labels must not count.
    assert context_for(from_nx(graph, y=y), list(seen)).homophily == pytest.approx(
        expected, abs=1e-3
    )
    assert context_for(from_nx(graph, y=y), [0, 40, 80]).homophily is None


def test_nodes_whose_neighbors_differ_get_a_network_that_does_not_smooth():
    data = from_nx(nx.random_regular_graph(10, 200, seed=0), y=torch.arange(200) % 2)
    data.x = data.y.view(-1, 1) + 0.1 * torch.randn(200, 1)
    shallow = {"block": "plain", "passes": 1, "skip": False, "residual": False}
    models = {"default": "gcn", "shallow": named_model("gcn", **shallow)}
    scores = compare(data, models, folds=2, epochs=30, jobs=1, progress=False)["results"]
    assert scores["default"]["mean"] > 0.97 > 0.85 > scores["shallow"]["mean"]


@pytest.mark.parametrize(
    ("shape", "x", "count", "expected"),
    [
        (nx.path_graph, torch.eye(5), 600, recipes.SPARSE_GRAPHS),
        (nx.path_graph, None, 600, recipes.GRAPHS),
        (nx.complete_graph, torch.eye(5), 600, recipes.GRAPHS),
        (nx.path_graph, torch.arange(5), 600, recipes.MOLECULES),
        (nx.path_graph, torch.arange(5), 5000, recipes.MANY_MOLECULES),
    ],
)
def test_graphs_get_a_recipe_by_their_features_density_and_number(shape, x, count, expected):
    graph = from_nx(shape(5), x=x)
    graphs = [copy.copy(graph).update({"y": torch.tensor([i / 7])}) for i in range(count)]
    assert recipes.recipe_for(context_for(graphs, range(count))) is expected


def test_a_budget_that_allows_a_channel_more_than_a_block_gives_the_block():
    context = context_for(from_nx(nx.path_graph(9), y=torch.arange(9) % 2), range(9))

    def width(name, allowed):
        model, _ = (recipe := named_model(name)).make(
            context, {**recipe.settled(context).grid[0], "hidden_channels": allowed}
        )
        budget = sum(weight.numel() for weight in model.parameters())
        return recipe.settled(context, budget).grid[0]["hidden_channels"]

    assert [width("role", 65), width("role", 80), width("gcn", 65)] == [64, 80, 65]


def test_a_pre_norm_network_with_passes_is_its_formula():
    data = featured(nx.petersen_graph(), 3)
    options = {"norm": "layer", "block": "pre_norm", "skip": True, "passes": 2}
    model = RoleNet(3, 8, 2, 4, pool=None, **options).eval()
    x = model.lin(data.x)
    for i in (0, 1, 0, 1):
        normed = functional.layer_norm(x, [8])
        mixed = model.convs[i](normed, data.edge_index) + normed @ model.skips[i].weight.t()
        x = x + model.feed_forwards[i][1](functional.gelu(mixed))
    expected = model.head[1](functional.layer_norm(x, [8]))
    torch.testing.assert_close(model(data.x, data.edge_index), expected)

    data = PatchySAN(24, roles=True)(data)
    (part,) = PatchyLoader(data, 4, batch_size=10)
    torch.testing.assert_close(model(part.x, part.edge_index, part.patches), expected)
    (part,) = PatchyLoader(data, 3, batch_size=10)
    with pytest.raises(ValueError, match="4 layers or more"):
        model(part.x, part.edge_index, part.patches)


def test_an_additive_head_adds_up_over_components_even_in_training():
    graphs = [featured(nx.wheel_graph(size), 3) for size in (5, 8)]
    model, batch = (
        RoleNet(3, 8, 2, 1, norm="layer", block="pre_norm", head="additive"),
        Batch.from_data_list(graphs),
    )
    apart = model(batch.x, batch.edge_index, batch=batch.batch) - model.head.bias
    together = model(batch.x, batch.edge_index) - model.head.bias
    torch.testing.assert_close(apart.sum(0), together[0])
    torch.testing.assert_close(
        apart[:1] + model.head.bias, model(graphs[0].x, graphs[0].edge_index)
    )


def test_the_linear_schedule_ends_at_zero_and_scores_the_last_weights():
    model = torch.nn.Linear(1, 1)
    optimization, rates = Optimization(model, 100, 1, lr=0.1, schedule="linear"), []
    for _ in range(100):
        rates.append(optimization.scheduler.get_last_lr()[0])
        optimization.step(model(torch.ones(1)).sum())
    assert rates[0] < rates[3] == max(rates)
    assert [rates[50], rates[99]] == pytest.approx([0.05, 0.001])
    last = model.weight.clone()
    with optimization.averaged_weights():
        assert model.weight.equal(last)


def test_a_lower_precision_holds_in_the_training_steps_alone():
    seen = set()

    class Spy(torch.nn.Linear):
        def forward(self, x, batch):
            seen.add((torch.is_grad_enabled(), torch.get_float32_matmul_precision()))
            return global_add_pool(super().forward(x), batch)

    graphs = [
        Data(torch.rand(2, 3), torch.tensor([[0, 1], [1, 0]]), y=torch.tensor([i % 2]))
        for i in range(20)
    ]
    recipe = Candidate(lambda context: Spy(3, 2), [{"matmul_precision": "medium"}])
    fit(graphs, recipe, epochs=2, progress=False)
    assert seen == {(True, "medium"), (False, "highest")}
    assert torch.get_float32_matmul_precision() == "highest"
    with pytest.raises(ValueError, match="matmul_precision"):
        compare(graphs, {"gcn": named_model("gcn", matmul_precision="low")}, folds=2)


def test_no_grid_has_a_setting_twice():
    found = [recipe for recipe in vars(recipes).values() if isinstance(recipe, recipes.Recipe)]
    assert found
    for recipe in found:
        settings = [recipe.network | changes for changes in recipe.grid]
        assert all(settings.count(setting) == 1 for setting in settings)
