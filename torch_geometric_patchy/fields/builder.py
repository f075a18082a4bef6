"""Fields for a set of graphs: limits, the choice of scope, edges and threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .assembly.links import find_links
from .field_scope import SubgraphLabeling, label_within_fields
from .graph_scope import label_and_assemble
from .graphs import GraphSet
from .labeling.names import CENTRALITIES
from .normalization.tie_groups import find_tie_links
from .roles.search import find_roles
from .runtime.arrays import Int32s, Ragged, join_ragged
from .settings import Settings
from .slots import node_in
from .solver.search import NeedsCallersThread, mark_helper_thread

MAX_K = 1024
MAX_SLOTS = 2**30
MAX_NODES = MAX_EDGES = 2**28
_MIN_WORK_PER_TASK, _MAX_WORK_PER_TASK = 4_000, 100_000


class Fields(NamedTuple):
    """The slots, and the tables that go with them. docs/formats.md describes each."""

    slots: Int32s
    ties: Ragged | None = None
    links: Ragged | None = None
    tie_links: Ragged | None = None
    roles: Ragged | None = None
    role_codes: Ragged | None = None


class Extras(NamedTuple):
    """The optional tables."""

    edges: bool = False
    roles: bool = False


def check_size(num_fields: int, num_nodes: int, num_edges: int, k: int) -> None:
    if num_nodes > MAX_NODES or num_edges > MAX_EDGES:
        raise ValueError(
            f"The input has {num_nodes:,} nodes and {num_edges:,} edges; the limit for one call is "
            f"{MAX_NODES:,} of each."
        )
    if num_fields * k > MAX_SLOTS:
        raise ValueError(
            f"{num_fields:,} fields of k={k} pass the limit of {MAX_SLOTS:,} slots "
            f"for one call. Use a smaller 'k' or 'width'."
        )


def build_fields(
    graphs: GraphSet,
    settings: Settings,
    extras: Extras,
    scores: Int32s | None = None,
    label: SubgraphLabeling | None = None,
) -> Fields:
    """With a labeling of the caller's own, `scores` label whole graphs and `label` their parts."""
    if settings.scope == "field":
        slots, ties = label_within_fields(graphs, settings, scores, label)
    else:
        slots, ties, *_ = label_and_assemble(graphs.with_scores(scores), settings)
    links = tie_links = roles = role_codes = None
    if extras.edges:
        field_ptr = graphs.field_ptr(settings.width)
        slot_ptr = np.arange(0, slots.size + 1, settings.k)
        rows, link_ptr = find_links(graphs, field_ptr, slot_ptr, node_in(slots.ravel()))
        links = Ragged(rows, link_ptr[1:] - link_ptr[:-1])
        tie_links = find_tie_links(graphs, field_ptr, slots, ties)
    if extras.roles:
        roles, role_codes = find_roles(*graphs[:4], settings.k)
    return Fields(slots, ties, links, tie_links, roles, role_codes)


def build_in_chunks(
    graphs: GraphSet,
    settings: Settings,
    extras: Extras,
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
        return build_fields(graphs.part(*bounds), settings, extras)

    def build_on_helper(bounds: tuple[int, int]) -> Fields | None:
        try:
            return build(bounds)
        except NeedsCallersThread:
            return None

    parts = []
    pool = ThreadPoolExecutor(threads, initializer=mark_helper_thread)
    try:
        is_parallel = threads > 1 and len(chunks) > 1
        built = pool.map(build_on_helper, chunks) if is_parallel else map(build, chunks)
        for (start, stop), part in zip(chunks, built, strict=True):
            parts.append(part or build((start, stop)))
            advance(stop - start)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return join_fields(parts)


def join_fields(parts: list[Fields]) -> Fields:
    if len(parts) == 1:
        return parts[0]
    slots, *tables = zip(*parts, strict=True)
    joined = (None if table[0] is None else join_ragged(table) for table in tables)
    return Fields(np.concatenate(slots), *joined)
