import copy

import pytest
import torch

from torch_geometric_patchy.training.optimization import Optimization


def fit(model, steps=400, examples=20, look_every=None, **settings):
    """Least squares on fixed data. Returns the data, and the weights after each step."""
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(examples, 3, generator=generator)
    y = x.sum(1, keepdim=True) + 2
    optimization, path = Optimization(model, steps, examples, **settings), []
    for step in range(steps):
        optimization.step((model(x) - y).square().mean() / 2)
        path.append(model.weight.detach().clone())
        if look_every and step % look_every == 0:
            with optimization.averaged_weights():
                model(x)
    return optimization, x, y, torch.stack(path)


@pytest.mark.parametrize("examples", [20, 200])
def test_l2_gives_ridge_regression_with_a_free_bias(examples):
    model = torch.nn.Linear(3, 1)
    optimization, x, y, _ = fit(model, examples=examples, lr=0.05, l2=8.0)
    padded = torch.cat([x, torch.ones(examples, 1)], 1)
    ridge = torch.linalg.solve(
        padded.T @ padded + torch.tensor([8.0, 8, 8, 0]).diag(), padded.T @ y
    )
    with optimization.averaged_weights():
        found = torch.cat([model.weight[0], model.bias])
    torch.testing.assert_close(found, ridge.flatten(), atol=0.01, rtol=0)


def test_scoring_the_average_does_not_disturb_training():
    model = torch.nn.Linear(3, 1)
    *_, watched = fit(copy.deepcopy(model), steps=30, look_every=3)
    *_, alone = fit(model, steps=30)
    assert watched.equal(alone)


def test_the_average_trails_by_a_sixth_of_the_run_and_rmsprop_has_none():
    model = torch.nn.Linear(3, 1)
    torch.nn.init.constant_(model.weight, -50)
    optimization, *_, path = fit(model, steps=120, lr=0.01)
    with optimization.averaged_weights():
        assert ((path[90] < model.weight) & (model.weight < path[105])).all()
    optimization, *_, path = fit(model, steps=30, optimizer="rmsprop")
    with optimization.averaged_weights():
        assert model.weight.equal(path[-1])


def test_frozen_weights_stay_as_they_are():
    model = torch.nn.Linear(3, 1)
    before = model.weight.requires_grad_(False).clone()
    optimization, *_ = fit(model, steps=10, l2=8.0)
    with optimization.averaged_weights():
        assert model.weight.equal(before)
