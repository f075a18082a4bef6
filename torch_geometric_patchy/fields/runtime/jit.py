"""How kernels are compiled and cached. In them, a negative index does not count from the end."""

import atexit
import gc
import hashlib
import os
import pickle
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import caching, compiler, compiler_machinery, ir, typed_passes
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[2]


def _source_digest() -> str:
    """Numba watches only a kernel's own file, and would keep stale copies of what it calls."""
    sources = {path: path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))}
    compiled = (
        text
        for path, text in sources.items()
        if path.is_relative_to(_PACKAGE / "fields") or b"runtime.jit import" in text
    )
    checks = os.environ.get("NUMBA_BOUNDSCHECK", "").encode()
    return hashlib.sha256(b"".join([*compiled, checks])).hexdigest()[:12]


_SOURCE_DIGEST = _source_digest()


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):
    """Numba tests each signed index for wraparound, which takes a fifth of these kernels' time."""

    _name = "patchy_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        def unsigned(index: Any) -> Any:
            if isinstance(index, types.BaseTuple):
                return types.BaseTuple.from_types([unsigned(part) for part in cast(Any, index)])
            return types.uintp if isinstance(index, types.Integer) else index

        for node, signature in list(state.calltypes.items()):
            indexes = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
            if indexes and isinstance(signature.args[0], types.Array):
                array, index, *value = state.calltypes.pop(node).args
                state.calltypes[node] = signature.replace(args=(array, unsigned(index), *value))
        return True


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Kernels use intrinsics, which Python cannot run, so `NUMBA_DISABLE_JIT` is not for them."""
    config: Any = numba.config
    was_disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
    try:
        yield
    finally:
        config.DISABLE_JIT = was_disabled


class _Compiler(compiler.CompilerBase):
    def compile_extra(self, function: Any) -> Any:
        if hasattr(function, "optimized_by_caller"):
            self.state.library = self.state.targetctx.codegen().create_library(function.__name__)
            self.state.library._optimize_final_module = lambda: None
        # Compiling makes many objects, and each collection would walk all of torch's as well.
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            with _jit_enabled():
                return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndices, typed_passes.NopythonTypeInference)
        passes.finalize()
        return [passes]


def _njit(function: Callable[..., Any], **options: bool) -> Any:
    with _jit_enabled():
        njit: Any = numba.njit
        return njit(no_cfunc_wrapper=True, pipeline_class=_Compiler, **options)(function)


class _MendingCache(caching.FunctionCache):
    """A cache file that a full disk or a kill has cut is compiled and written again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):
            self.flush()
            return None


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    dispatcher = _njit(function, nogil=True)
    try:
        dispatcher._cache = _MendingCache(function)
    except RuntimeError:
        # Nothing is writable. Spawned workers find this private folder through the environment.
        folder = tempfile.mkdtemp(prefix="patchy-kernels-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = folder  # type: ignore[attr-defined]
        dispatcher._cache = _MendingCache(function)
    return cast(Function, dispatcher)


def _inner(function: Function, **options: bool) -> Function:
    dispatcher: Any = _njit(function, no_cpython_wrapper=True, **options)
    get_call_template = dispatcher.get_call_template

    def widened(args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        # Or numba compiles one copy for each integer width and for each constant argument.
        plain = [types.int64 if isinstance(a, types.Integer) else types.unliteral(a) for a in args]
        return get_call_template(tuple(plain), keywords)

    dispatcher.get_call_template = widened
    return cast(Function, dispatcher)


def optimized_by_caller(function: Function) -> Function:
    """Mark a helper that mostly calls others. Numba would optimize all those again for its sake."""
    function.optimized_by_caller = True  # type: ignore[attr-defined]
    return function


def allocating(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return _inner(function, _nrt=True)


def in_place(function: Function) -> Function:
    """Like `allocating`, for a function that makes no arrays and so needs no reference counts."""
    return _inner(function, _nrt=False)


def anywhere(function: Function) -> Function:
    """Leave a small function as it is for Python, and let kernels call it too."""
    return cast(Function, register_jitable(_nrt=False, pipeline_class=_Compiler)(function))
