"""Imports, compilation and the command's help, each in a new process."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from .timing import seconds, show

_PROGRAM = """
import time
import torch, torch_geometric
start = time.perf_counter()
from torch_geometric_patchy import PatchyConv, PatchySAN
imported = time.perf_counter()
ring = torch.stack([torch.arange(6), torch.arange(6).roll(1)])
PatchySAN(edges={edges})(torch_geometric.data.Data(edge_index=ring, num_nodes=6))
print(imported - start, time.perf_counter() - imported)
"""


def _python(cache: str, *arguments: str) -> str:
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


def startup() -> None:
    times = {}
    for edges in (False, True):
        with tempfile.TemporaryDirectory() as cache:
            for when in ("ever", "in a later process"):
                imported, called = map(
                    float, _python(cache, "-c", _PROGRAM.format(edges=edges)).split()
                )
                times[f"first call {when}, edges={edges}"] = called
    times["importing PatchySAN and PatchyConv after PyG"] = imported
    times["patchy --help"] = seconds(partial(_python, "", "-m", "torch_geometric_patchy", "--help"))
    show("Start-up", [{"what": what, "seconds": f"{time:.2f}"} for what, time in times.items()])
