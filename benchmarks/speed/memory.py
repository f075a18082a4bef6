"""Memory, as Linux reports it."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def status_bytes(key: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(key))


def peak_megabytes(work: Callable[[], object]) -> float:
    """Above what is in use now. Call it in a new process, which has no freed memory to reuse."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = status_bytes("VmRSS")
    work()
    return (status_bytes("VmHWM") - before) / 1e6


def in_new_process(function: Callable[..., object], *arguments: object) -> object:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([function.__module__])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()
