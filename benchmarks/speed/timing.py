import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from torch_geometric_patchy.evaluation.results import markdown_table
from torch_geometric_patchy.fields.labeling import centrality
from torch_geometric_patchy.fields.solver import pieces


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The best of some runs, each without the answers that an earlier one left behind."""
    times = []
    for _ in range(repeats):
        pieces._remembered.cache_clear()
        centrality._remembered.cache_clear()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def show(title: str, rows: list[dict[str, str]]) -> None:
    columns = {key: [row.get(key, "") for row in rows] for key in rows[0]}
    print(f"\n{title}\n\n{markdown_table(columns)}", flush=True)
