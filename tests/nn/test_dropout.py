import pytest
import torch
from torch.utils.checkpoint import checkpoint

from torch_geometric_patchy.nn.dropout import cheap_dropout


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("p", [0.01, 0.25, 0.8])
def test_entries_are_dropped_independently_and_the_rest_are_scaled(p, dtype):
    torch.manual_seed(0)
    x = torch.ones(63, 4001, dtype=dtype).t().requires_grad_()
    out = cheap_dropout(x, p, True)
    assert out.dtype == dtype
    torch.testing.assert_close(torch.autograd.grad(out.sum(), x)[0], out)
    assert out.unique().tolist() == pytest.approx([0, 1 / (1 - p)], rel=4e-3)

    is_dropped = (out == 0).double()
    assert is_dropped.mean() == pytest.approx(p, abs=4 * (p * (1 - p) / x.numel()) ** 0.5)
    is_dropped_next = (cheap_dropout(x, p, True) == 0).double()
    correlations = torch.cat([is_dropped, is_dropped_next], 1).t().corrcoef().fill_diagonal_(0)
    assert correlations.abs().max() < 0.15


def test_torchs_random_state_governs_the_mask():
    x = torch.ones(1000, 64, requires_grad=True)
    torch.manual_seed(1)
    first = cheap_dropout(x, 0.5, True)
    torch.manual_seed(1)
    again = checkpoint(cheap_dropout, x, 0.5, True, use_reentrant=False)
    assert torch.equal(first, again)
    assert torch.equal(torch.autograd.grad(again.sum(), x)[0], first)


def test_nothing_is_dropped_in_eval_mode_or_at_zero():
    x = torch.randn(1000, 64)
    assert torch.equal(cheap_dropout(x, 0.5, False), x)
    assert torch.equal(cheap_dropout(x, 0.0, True), x)
