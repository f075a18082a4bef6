"""How kernels are compiled and cached, and how they call back into Python."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]

# Numba watches only a kernel's own file, and would keep stale copies of the helpers it calls.
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    + os.environ.get("NUMBA_BOUNDSCHECK", "").encode()
).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    compile_cached = numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True)
    try:
        return cast(Function, compile_cached(function))
    except RuntimeError:
        # Nothing is writable. Spawned workers find this private folder through the environment.
        folder = tempfile.mkdtemp(prefix="patchy-kernels-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = folder  # type: ignore[attr-defined]
        return cast(Function, compile_cached(function))


def _inner(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)(function)
    get_call_template = dispatcher.get_call_template

    def widened(args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        # Or numba compiles one copy for each integer width and for each constant argument.
        plain = [types.int64 if isinstance(a, types.Integer) else types.unliteral(a) for a in args]
        return get_call_template(tuple(plain), keywords)

    dispatcher.get_call_template = widened
    return cast(Function, dispatcher)


def allocating(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return _inner(function, _nrt=True)


def in_place(function: Function) -> Function:
    """Like `allocating`, for a function that makes no arrays and so needs no reference counts."""
    return _inner(function, _nrt=False)


@allocating
def zeros(size: int) -> Int32s:
    array = np.empty(size, np.int32)
    for i in range(size):
        array[i] = 0
    return array


@in_place
def accumulate(counts: Int32s) -> None:
    """Replace each count by the sum of those before it."""
    total = 0
    for i in range(len(counts)):
        counts[i], total = total, total + counts[i]


def python_call(function: Callable[[bytes], bytes]) -> Callable[[Int32s, Int32s], bool]:
    """Let compiled code call `function` as `succeeded = call(question, answer)`.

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
        callee = python.unserialize(python.serialize_object(function))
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


handle_signals = python_call(_handle_signals)
