"""`LANES` neighboring entries of a matrix row as one value, which a kernel keeps in registers.

A plain loop over a row's channels is vectorized too, but each time it first tests for overlap and
for a short row, and it keeps its sums in memory. On rows of 64 that more than doubles the time.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

LANES = 32


class _Lanes(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        entry = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(entry, LANES))


def _address(context: Any, builder: Any, array: Any, args: Any) -> Any:
    first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
    return builder.bitcast(first, context.get_value_type(_Lanes(array.dtype)).as_pointer())


@intrinsic
def _load(typing_context: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args), align=1)

    return _Lanes(array.dtype)(array, types.intp), generate


@intrinsic
def _add_to(typing_context: Any, array: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args)
        total = builder.fadd(builder.load(address, align=1), args[2], flags=["contract"])
        builder.store(total, address, align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, lanes), generate


@intrinsic
def _filled(typing_context: Any, array: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(None)
        first = builder.insert_element(blank, args[1], cgutils.int32_t(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, LANES)(None))

    return _Lanes(array.dtype)(array, array.dtype), generate


@intrinsic
def _lane_sum(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = builder.extract_element(args[0], cgutils.int32_t(0))
        for lane in range(1, LANES):
            entry = builder.extract_element(args[0], cgutils.int32_t(lane))
            total = builder.fadd(total, entry, flags=["reassoc", "nsz"])
        return total

    return lanes.dtype(lanes), generate


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(typing_context: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=["contract"])

        return left(left, right), generate

    @overload(symbol, inline="always")
    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the annotations.
        if isinstance(left, _Lanes) and left == right:
            return lambda left, right: apply(left, right)  # type: ignore[call-arg]
        return None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")

# `load` and `add_to` take a place in a contiguous array as if it were flat, and check no bounds.
# `filled` repeats a number, in the dtype of an array.
load = cast(Callable[[NDArray[Any], int], Any], _load)
add_to = cast(Callable[[NDArray[Any], int, Any], None], _add_to)
filled = cast(Callable[[NDArray[Any], Any], Any], _filled)
lane_sum = cast(Callable[[Any], float], _lane_sum)
