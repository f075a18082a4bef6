"""Run kernels on torch's own threads.

Those keep spinning for a while after each of torch's operations, so a second pool would find the
cores taken.
"""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

Result = TypeVar("Result")

_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# What compilers turn an OpenMP parallel region into. A build of torch without it gets one thread.
_parallel_region = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


def thread_map(function: Callable[[int], Result], items: Sequence[int]) -> list[Result]:
    """`map` for a function that spends its time without the GIL."""
    if _parallel_region is None or min(torch.get_num_threads(), len(items)) < 2:
        return list(map(function, items))
    pending = iter(enumerate(items))
    results: list[Any] = [None] * len(items)
    errors: list[BaseException] = []

    def work(_: object) -> None:
        try:
            for place, item in pending:
                results[place] = function(item)
        except BaseException as error:  # It cannot pass through C.
            errors.append(error)

    _parallel_region(_Task(work), None, torch.get_num_threads(), 0)
    if errors:
        raise errors[0]
    return results
