"""Fields for a set of graphs: limits, the choice of scope, edges and threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .centrality import CENTRALITIES
from .field_scope import SubgraphLabeling, label_within_fields
from .graphs import GraphSet, Settings
from .jit import Int32s, Int64s
from .labeling import label_and_assemble
from .links import find_links

MAX_K = 1024
MAX_SLOTS = 2**30
MAX_NODES = MAX_EDGES = 2**28
_MIN_WORK_PER_TASK, _MAX_WORK_PER_TASK = 4_000, 100_000


class Fields(NamedTuple):
    """The `slots` of `labeling.Labeled`, and their `find_links` if edges were asked for."""

    slots: Int32s
    links: Int32s | None = None
    link_ptr: Int64s | None = None


def check_size(num_graphs: int, num_nodes: int, num_edges: int, settings: Settings) -> None:
    if num_nodes > MAX_NODES or num_edges > MAX_EDGES:
        raise ValueError(
            f"The input has {num_nodes:,} nodes and {num_edges:,} edges; the limit for one call is "
            f"{MAX_NODES:,} of each."
        )
    num_fields = num_nodes if settings.width is None else settings.width * num_graphs
    if num_fields * settings.k > MAX_SLOTS:
        raise ValueError(
            f"{num_fields:,} fields of k={settings.k} pass the limit of {MAX_SLOTS:,} slots "
            f"for one call. Use a smaller 'k' or 'width'."
        )


def build_fields(
    graphs: GraphSet,
    settings: Settings,
    edges: bool,
    scores: Int32s | None = None,
    label: SubgraphLabeling | None = None,
) -> Fields:
    """With a labeling of the caller's own, `scores` label whole graphs and `label` their parts."""
    if settings.scope == "field":
        slots = label_within_fields(graphs, settings, scores, label)
    else:
        slots = label_and_assemble(graphs.with_scores(scores), settings).slots
    if not edges:
        return Fields(slots)
    field_ptr = graphs.node_ptr
    if settings.width is not None:
        field_ptr = np.arange(graphs.num_graphs + 1) * settings.width
    slot_ptr = np.arange(0, slots.size + 1, settings.k)
    return Fields(slots, *find_links(graphs, field_ptr, slot_ptr, slots.ravel() >> 1))


def build_in_chunks(
    graphs: GraphSet,
    settings: Settings,
    edges: bool,
    threads: int,
    advance: Callable[[int], object],
) -> Fields:
    """`build_fields` for a named labeling, on threads. `advance` hears of each finished chunk."""
    if settings.labeling in CENTRALITIES:
        threads = 1  # igraph holds the GIL, and hears Ctrl-C only on the main thread.
    work = graphs.node_ptr + graphs.edge_ptr // 4
    per_task = np.clip(work[-1] // (4 * threads), _MIN_WORK_PER_TASK, _MAX_WORK_PER_TASK)
    num_tasks = (
        -(-work[-1] // (per_task * threads)) * threads if work[-1] > _MIN_WORK_PER_TASK else 1
    )
    inner = np.searchsorted(work, np.arange(1, num_tasks) * work[-1] // num_tasks)
    chunks = list(pairwise(sorted({0, *inner.tolist(), graphs.num_graphs})))

    def build(bounds: tuple[int, int]) -> Fields:
        return build_fields(graphs.part(*bounds), settings, edges)

    parts = []
    pool = ThreadPoolExecutor(threads)
    try:
        each = pool.map if threads > 1 and len(chunks) > 1 else map
        for (start, stop), part in zip(chunks, each(build, chunks), strict=True):
            parts.append(part)
            advance(stop - start)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return join_fields(parts)


def join_fields(parts: list[Fields]) -> Fields:
    if len(parts) == 1:
        return parts[0]
    slots, links, link_ptrs = zip(*parts, strict=True)
    if links[0] is None:
        return Fields(np.concatenate(slots))
    link_ptr = np.cumsum(np.concatenate([[0], *map(np.diff, link_ptrs)]))
    return Fields(np.concatenate(slots), np.concatenate(links), link_ptr)
