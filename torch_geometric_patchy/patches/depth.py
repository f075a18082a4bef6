"""Refuse a model that is deeper than the batches of `PatchyLoader` reach.

Counting calls would also count layers side by side, or a second model on the same batch. So on such
a batch a layer marks its output with its depth, and torch's operations pass that mark on.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .eager import HAS_SUBCLASS_TOOLS
from .format import Patches, unpack


class _Mark(NamedTuple):
    depth: int
    batch: Tensor  # The batch's own `depth`, which has no values.
    num_nodes: int


class _Marked(Tensor):
    mark: _Mark

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        inputs = torch.utils._pytree.tree_leaves((args, kwargs))
        marks = [value.mark for value in inputs if isinstance(value, _Marked)]
        with torch._C.DisableTorchFunctionSubclass():
            out = func(*args, **(kwargs or {}))
            if not marks or func in torch.overrides.get_default_nowrap_functions():
                return out
            mark = max(marks, key=lambda mark: mark.depth)
            return torch.utils._pytree.tree_map_only(
                Tensor, lambda tensor: _with_mark(tensor, mark), out
            )

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _without_mark(self).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> Any:
        return _without_mark(self).detach().clone()

    def __repr__(self) -> str:  # type: ignore[override]
        return repr(_without_mark(self))


def _with_mark(tensor: Tensor, mark: _Mark) -> Tensor:
    """A tensor with no axis for the nodes, such as a loss, is no layer's input and stays plain."""
    if mark.num_nodes not in tensor.shape:
        return tensor
    marked = tensor if isinstance(tensor, _Marked) else tensor.as_subclass(_Marked)
    marked.mark = mark
    return marked


def _without_mark(tensor: Tensor) -> Tensor:
    with torch._C.DisableTorchFunctionSubclass():
        return tensor.as_subclass(Tensor)


def _loaded_depth(patches: Patches | None) -> Tensor | None:
    return None if patches is None else unpack(patches).depth


def check_depth(depth: int, patches: Patches | None) -> None:
    if (loaded := _loaded_depth(patches)) is not None and depth > loaded.size(0):
        raise ValueError(
            f"This batch holds what PatchyLoader(num_layers={loaded.size(0)}) reaches, but "
            f"the model has {depth} layers or more. Set 'num_layers' to the model's depth."
        )


def enter_layer(x: Tensor, patches: Patches | None) -> tuple[Tensor, int]:
    """Return `x` as a plain tensor, and the depth of the layer that takes it."""
    if torch.compiler.is_compiling() or not isinstance(x, _Marked):
        return x, 1
    is_same_batch = _loaded_depth(patches) is x.mark.batch
    depth = 1 + x.mark.depth * is_same_batch
    check_depth(depth, patches)
    return _without_mark(x), depth


def leave_layer(out: Tensor, depth: int, patches: Patches | None) -> Tensor:
    if (
        (loaded := _loaded_depth(patches)) is None
        or not HAS_SUBCLASS_TOOLS
        or torch.compiler.is_compiling()
    ):
        return out
    return _with_mark(out, _Mark(depth, loaded, out.size(0)))
