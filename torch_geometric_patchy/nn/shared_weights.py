"""The options of `PatchyConv` under which slots share matrices, or weigh their own features."""

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import degree, softmax

from ..patches.gather import select_slots


def smooth_mix(k: int, num_bases: int) -> Tensor:
    """A start for `num_bases`: each matrix is a smooth bump over its own stretch of the slots."""
    distance = torch.linspace(0, num_bases - 1, k).unsqueeze(1) - torch.arange(num_bases)
    return torch.exp(-2 * distance**2) * (num_bases / k) ** 0.5


def hop_mix(hops: Tensor, num_hops: int, dtype: torch.dtype) -> Tensor:
    """As `[fields, num_hops + 1, k]`: each hop sums its slots, over the root of their number."""
    groups = torch.arange(num_hops + 1, device=hops.device).unsqueeze(1)
    member = (hops.clamp(max=num_hops).unsqueeze(1) == groups).to(dtype)
    return member * member.sum(2, keepdim=True).clamp(min=1).rsqrt()


def softmax_within_hops(scores: Tensor, hops: Tensor) -> Tensor:
    """Scaled by each hop's size, so that equal scores give every slot the weight 1."""
    k = scores.size(1)
    fields = torch.arange(scores.size(0), device=scores.device).unsqueeze(1)
    group, size = (fields * (k + 1) + hops + 1).flatten(), scores.size(0) * (k + 1)
    shares = softmax(scores.flatten(), group, num_nodes=size)
    return (shares * degree(group, size, shares.dtype).index_select(0, group)).view(scores.shape)


def shared_product(
    x: Tensor, index: Tensor, weight: Tensor, mix: Tensor | None, scale: Tensor | None
) -> Tensor:
    """`slot_product` where `scale` weighs each slot, and `mix` sums the slots for each matrix."""
    if mix is None:
        assert scale is not None
        return functional.linear((select_slots(x, index) * scale.unsqueeze(2)).flatten(1), weight)
    (count, k), out_channels = mix.shape[-2:], weight.size(0)
    if scale is not None:
        mix = mix * scale.unsqueeze(1)
    if x.size(1) <= count * out_channels:
        return functional.linear((mix @ select_slots(x, index)).flatten(1), weight)
    # Wide features are cheaper to gather after the matrices have narrowed them.
    matrices = weight.view(out_channels, count, -1).transpose(0, 1).flatten(0, 1)
    narrowed = select_slots(functional.linear(x, matrices), index).view(-1, k * count, out_channels)
    return (mix.transpose(-1, -2).flatten(-2).unsqueeze(-2) @ narrowed).squeeze(1)
