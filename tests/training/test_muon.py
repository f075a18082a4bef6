import pytest
import torch

from torch_geometric_patchy.training import Muon


def test_it_takes_the_steps_of_torchs():
    start = [torch.randn(shape) for shape in [(8, 8), (8, 8), (12, 5), (5, 12)]]
    ours, theirs = ([value.clone().requires_grad_() for value in start] for _ in range(2))
    optimizers = (
        Muon(ours, 0.1, 0.3),
        torch.optim.Muon(theirs, 0.1, 0.3, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(4):
        for first, second in zip(ours, theirs, strict=True):
            first.grad = second.grad = torch.randn_like(first)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0.01)  # Torch's rounds to bfloat16.
    with pytest.raises(ValueError, match="matrices"):
        Muon([torch.ones(3)])
