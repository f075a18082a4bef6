"""Calls from compiled code back into Python."""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .arrays import Int32s


def address_of(function: Callable[[bytes], bytes]) -> int:
    """How a kernel takes a Python function. The caller keeps it alive meanwhile."""
    return id(function)


@intrinsic
def _call_python(typing_context: Any, address: Any, question: Any, answer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        question, answer = (
            context.make_array(array_type)(context, builder, array)
            for array_type, array in zip(signature.args[1:], args[1:], strict=True)
        )
        gil = python.gil_ensure()
        argument = python.bytes_from_string_and_size(
            builder.bitcast(question.data, python.cstring),
            builder.mul(question.nitems, question.itemsize),
        )
        result = python.call_function_objargs(builder.inttoptr(args[0], python.pyobj), [argument])
        succeeded = cgutils.is_not_null(builder, result)
        with builder.if_then(succeeded):
            reply = python.bytes_as_string(result)
            cgutils.raw_memcpy(builder, answer.data, reply, answer.nitems, answer.itemsize)
        for reference in (argument, result):
            python.decref(reference)
        python.gil_release(gil)
        return succeeded

    return types.boolean(types.intp, question, answer), generate


# `succeeded = call_python(address, question, answer)`, whose arrays are contiguous and travel as
# bytes. After a failure the kernel should return, which frees its arrays, and end in
# `raise_python_error`. Numba's `objmode` would do the same, but compiles again in every process.
call_python = cast(Callable[[int, Int32s, Int32s], bool], _call_python)


@intrinsic
def _raise_python_error(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.if_then(cgutils.true_bit):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate


raise_python_error = cast(Callable[[], None], _raise_python_error)


def _run_signal_handlers() -> None:
    """Entering any Python function runs the pending ones."""


@intrinsic
def _handle_signals(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        callee = python.unserialize(python.serialize_object(_run_signal_handlers))
        result = cgutils.alloca_once_value(builder, python.get_null_object())
        with builder.if_then(cgutils.is_not_null(builder, callee)):
            builder.store(python.call_function_objargs(callee, []), result)
        outcome = builder.load(result)
        for reference in (callee, outcome):
            python.decref(reference)
        python.gil_release(gil)
        return cgutils.is_not_null(builder, outcome)

    return types.boolean(), generate


# Lets Ctrl-C in. It succeeds or fails as `call_python` does.
handle_signals = cast(Callable[[], bool], _handle_signals)
