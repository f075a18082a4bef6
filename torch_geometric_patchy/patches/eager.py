"""When a compiled kernel may read a tensor in place of torch.

Telling that takes private parts of torch. Where one is missing, the plain path runs.
"""

from operator import attrgetter
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def _torch_has(*names: str) -> bool:
    try:
        attrgetter(*names)(torch)
    except AttributeError:
        return False
    return True


HAS_ASSERT_ASYNC = _torch_has("_assert_async")
HAS_SUBCLASS_TOOLS = _torch_has(
    "_C.DisableTorchFunctionSubclass", "utils._pytree.tree_leaves", "utils._pytree.tree_map_only"
)
_CAN_TELL = _torch_has(
    "_C._are_functorch_transforms_active",
    "_C._functorch.is_legacy_batchedtensor",
    "autograd.forward_ad._current_level",
)


def is_eager(x: Tensor) -> bool:
    """Whether `x` has values, and no tracer or transform is watching."""
    return (
        _CAN_TELL
        and not torch.compiler.is_compiling()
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
