"""Arrays for kernels, and hints that hide the wait for main memory on large graphs."""

import mmap
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from .arrays import Int32s
from .jit import allocating, in_place

OUTGROWS_CACHE = 200_000  # nodes
_HUGE_PAGES = getattr(mmap, "MADV_HUGEPAGE", 0)
_HUGE_PAGE_BYTES, _PAGE_BYTES = 1 << 21, mmap.PAGESIZE
_madvise: Any = types.ExternalFunction("madvise", types.intc(types.intp, types.intp, types.intc))


@allocating
def empty(size: int, dtype: Any) -> NDArray[Any]:
    """`np.empty`, which in a kernel would not ask for huge pages as NumPy's own does."""
    array = np.empty(size, dtype)
    if _HUGE_PAGES and array.nbytes > _HUGE_PAGE_BYTES:
        # The advice must start at a page, and `& -size` rounds down to one.
        _madvise(np.intp(array.ctypes.data) & -_PAGE_BYTES, array.nbytes, _HUGE_PAGES)
    return array


@allocating
def zeros(size: int) -> Int32s:
    array = empty(size, np.int32)
    for i in range(size):
        array[i] = 0
    return array


@in_place
def accumulate(counts: Int32s) -> None:
    """Replace each count by the sum of those before it."""
    total = 0
    for i in range(len(counts)):
        counts[i], total = total, total + counts[i]


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        hint = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], hint)
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


# Starts to load `array[index]`. The index need not be valid.
prefetch = cast(Callable[[NDArray[Any], int], None], _prefetch)
