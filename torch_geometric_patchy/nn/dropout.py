"""Dropout for whole tables of nodes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..patches.eager import is_eager_cpu

_LEVELS, _DRAWS_PER_WORD, _FEWEST_ENTRIES = 2**16, 4, 2**13


def cheap_dropout(x: Tensor, p: float, training: bool) -> Tensor:
    """`functional.dropout`, whose draws on a CPU can take as long as four of a block's linear maps.

    Sixteen bits for each entry are enough. The seed is torch's, so its state governs the mask.
    """
    dropped = round(p * _LEVELS)
    if not (
        training and 0 < dropped < _LEVELS and is_eager_cpu(x) and x.numel() >= _FEWEST_ENTRIES
    ):
        return functional.dropout(x, p, training)
    bits = np.random.PCG64(int(torch.randint(2**62, (), device="cpu")))
    draws = bits.random_raw(x.numel() // _DRAWS_PER_WORD + 1).view(np.uint16)[: x.numel()]
    scales = (draws >= dropped).astype(np.float32)
    scales *= _LEVELS / (_LEVELS - dropped)
    return x * torch.from_numpy(scales).view(x.shape).to(x.dtype)
