import copy

import torch

from torch_geometric_patchy import RoleNet
from torch_geometric_patchy.training import Muon


def test_matrices_take_the_steps_of_torchs_muon_and_the_rest_those_of_adamw():
    sizes = [(8, 8), (8, 8), (12, 9), (9, 12), (12, 1)]
    ours = torch.nn.Sequential(
        *(torch.nn.Linear(*size) for size in sizes), torch.nn.Embedding(9, 9)
    )
    theirs = copy.deepcopy(ours)
    matrices = [layer.weight for layer in theirs[:4]]
    others = [layer.bias for layer in theirs[:5]] + [layer.weight for layer in theirs[4:]]
    optimizers = (
        Muon(ours, 0.1, 0.3),
        torch.optim.Muon(matrices, 0.1, 0.3, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, 0.1, weight_decay=0),
    )
    for _ in range(4):
        for first, second in zip(ours.parameters(), theirs.parameters(), strict=True):
            first.grad = second.grad = torch.randn_like(first)
        for optimizer in optimizers:
            optimizer.step()
    # Torch's rounds to bfloat16.
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0.01)


def test_the_matrices_of_a_wide_head_take_the_steps_of_adamw_at_half_the_rate():
    model = RoleNet(1, 8, 1, 8, head="wide")
    ours = [weight for weight in model.head.parameters() if weight.dim() == 2]
    theirs = copy.deepcopy(ours)
    optimizers = Muon(model, 0.1, 0.3), torch.optim.AdamW(theirs, 0.05, weight_decay=0.3)
    for _ in range(3):
        for first, second in zip(ours, theirs, strict=True):
            first.grad = second.grad = torch.randn_like(first)
        for optimizer in optimizers:
            optimizer.step()
    assert [weight.shape for weight in ours] == [(512, 8), (512, 512), (8, 512)]
    torch.testing.assert_close(ours, theirs)
