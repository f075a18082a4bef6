"""When a compiled kernel may read a tensor in place of torch."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def is_eager(x: Tensor) -> bool:
    """Whether `x` has values, and no tracer or transform is watching."""
    return (
        not torch.compiler.is_compiling()
        and type(x) in (Tensor, torch.nn.Parameter)
        and not x.is_meta
        and not torch.jit.is_tracing()
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._functorch.is_legacy_batchedtensor(x)
        and torch.autograd.forward_ad._current_level < 0
    )


def is_eager_cpu(x: Tensor) -> bool:
    """Whether, in addition, reading those values is free."""
    return is_eager(x) and x.is_cpu


def as_array(tensor: Tensor, dtype: type | None = None) -> NDArray[Any]:
    return np.ascontiguousarray(tensor.numpy(force=True), dtype)
