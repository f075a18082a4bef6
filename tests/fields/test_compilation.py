import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor

import networkx as nx
import numba
import pytest
import torch
from graphs import from_edges, from_nx, random_graph
from numba.core import caching
from torch_geometric.data import Batch

from torch_geometric_patchy import PatchySAN
from torch_geometric_patchy.fields import pipeline
from torch_geometric_patchy.fields.assembly import links, neighborhoods
from torch_geometric_patchy.fields.runtime import jit
from torch_geometric_patchy.patches.format import new_header

KERNELS = [
    pipeline.fill_fields,
    links._fill_links,
    neighborhoods._fill_neighborhoods,
    new_header,
]


def test_each_kernel_is_compiled_for_one_signature():
    graphs = [
        from_nx(nx.cycle_graph(80)),
        from_edges([], 1),
        from_edges([], 0),
        *map(random_graph, range(9)),
    ]
    graphs[3].edge_index = graphs[3].edge_index.t().contiguous().t().int()
    for options in (
        {},
        {"scope": "field", "width": 2},
        {"labeling": "core", "use_attributes": True},
    ):
        transform = PatchySAN(edges=True, **options)
        for graph in graphs:
            (
                transform(graph),
                transform(Batch.from_data_list([graph] * 2)),
                transform.transform_dataset([graph] * 2),
            )
    assert [len(kernel.signatures) for kernel in KERNELS] == [1] * 4


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_do_not_compile(start):
    transform = PatchySAN(edges=True, scope="field")
    kernel = "__import__('torch_geometric_patchy.fields.pipeline').fields.pipeline.fill_fields"
    misses = f"sum({kernel}.stats.cache_misses.values())"
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as worker:
        before = worker.submit(eval, misses, {}).result()
        assert "patches" in worker.submit(transform, random_graph(0)).result()
        assert worker.submit(eval, misses, {}).result() == before


def test_kernels_compile_where_no_cache_folder_is_writable(monkeypatch):
    def read_only(locator):
        raise PermissionError

    for name, locator in vars(caching).items():
        if name.endswith(("InTreeCacheLocator", "UserWideCacheLocator")):
            monkeypatch.setattr(locator, "ensure_cache_path", read_only)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")

    def double(value):
        return 2 * value

    assert jit.kernel(double)(21) == 42
    assert os.listdir(os.environ["NUMBA_CACHE_DIR"])


def test_a_signal_handler_runs_while_the_kernel_does():
    class Stop(Exception):
        pass

    def handler(number, frame):
        if frame.f_code.co_name in ("_run_signal_handlers", "_numba_unpickle"):
            raise Stop

    size = 40_000
    path = from_edges(
        torch.stack([torch.arange(1, size), torch.arange(size - 1)], 1).tolist(), size
    )
    transform, before = PatchySAN(100), signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 1e-3, 1e-3)
    try:
        with pytest.raises(Stop):
            transform(path)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
