"""Calls from compiled code back into Python."""

import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple, cast

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import Int32s


class _ByName(NamedTuple):
    """Unpickles as the function that it names, so that the function may itself call kernels."""

    module: str
    function: str

    def __reduce__(self) -> Any:
        return pkgutil.resolve_name, (f"{__package__}.{self.module}:{self.function}",)


def python_call(module: str, function: str) -> Callable[[Int32s, Int32s], bool]:
    """Let compiled code call a bytes-to-bytes function as `succeeded = call(question, answer)`.

    The arrays are contiguous and travel as bytes. After a failure the kernel should return, which
    frees its arrays, and end in `raise_python_error`. Numba's `objmode` would do the same job, but
    it compiles again in every process.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        question, answer = (
            context.make_array(array_type)(context, builder, array)
            for array_type, array in zip(signature.args, args, strict=True)
        )
        gil = python.gil_ensure()
        callee = python.unserialize(python.serialize_object(_ByName(module, function)))
        argument = python.bytes_from_string_and_size(
            builder.bitcast(question.data, python.cstring),
            builder.mul(question.nitems, question.itemsize),
        )
        result = python.call_function_objargs(callee, [argument])
        succeeded = cgutils.is_not_null(builder, result)
        with builder.if_then(succeeded):
            reply = python.bytes_as_string(result)
            cgutils.raw_memcpy(builder, answer.data, reply, answer.nitems, answer.itemsize)
        for reference in (callee, argument, result):
            python.decref(reference)
        python.gil_release(gil)
        return succeeded

    def call(typing_context: Any, question: Any, answer: Any) -> Any:
        return types.boolean(question, answer), generate

    return cast(Callable[[Int32s, Int32s], bool], intrinsic(call))


@intrinsic
def _raise_python_error(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.if_then(cgutils.true_bit):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate


raise_python_error = cast(Callable[[], None], _raise_python_error)


def _handle_signals(nothing: bytes) -> bytes:
    """Entering any Python function runs the pending signal handlers, which lets Ctrl-C in."""
    return nothing


handle_signals = python_call("callback", "_handle_signals")
