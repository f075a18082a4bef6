"""`scope="field"`: label each neighborhood, cut it to `k` nodes, and label it again."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .centrality import CENTRALITIES, check_cost
from .field_scope_ties import by_graph, dropped_members, tied_slots
from .graphs import GraphSet, Settings
from .jit import Int32s, Int64s
from .labeling import DUMMY, label_and_assemble, with_centrality
from .neighborhoods import Neighborhoods, assemble_neighborhoods, induce
from .ragged import Ragged

MAX_SQUARED_DEGREES = 10**9
_HIGH = 2**30  # Rows put high values first, and hops and ranks count from the front.

# Gets subgraphs with the ids of their nodes and edges, and returns rows that label the nodes.
SubgraphLabeling = Callable[[GraphSet, Int32s, Int32s], Int32s]


def label_within_fields(
    graphs: GraphSet, settings: Settings, scores: Int32s | None, label: SubgraphLabeling | None
) -> tuple[Int32s, Ragged]:
    """Return the slots and their ties. `scores` and `label` stand for the caller's labeling."""
    union = graphs.as_one_graph()
    _check_hubs(graphs, union, settings)
    whole = settings._replace(width=0)
    if settings.labeling in CENTRALITIES and settings.width is None:
        # With no roots to select, any canonical order breaks the ties.
        whole = whole._replace(labeling="wl")
    offsets = graphs.node_offsets()
    places = label_and_assemble(graphs.with_scores(scores), whole).places
    roots = rows = np.arange(graphs.num_nodes)
    num_fields = graphs.num_nodes
    if settings.width is not None:
        step, skipped = np.divmod(places, settings.stride)
        roots = np.flatnonzero((skipped == 0) & (step < settings.width))
        graph_of_root = np.searchsorted(graphs.node_ptr, roots, side="right") - 1
        rows = graph_of_root * settings.width + step[roots]
        num_fields = graphs.num_graphs * settings.width
    places = (places + offsets).astype(np.int32)

    slots = np.full((num_fields, settings.k), DUMMY, np.int32)
    ties = [np.empty((0, 2), np.int64)]
    for assembled in assemble_neighborhoods(union, places, roots, settings.k, settings.direction):
        ranks = rank_subgraphs(*induce(union, assembled), assembled, settings, label)
        ordered, is_split = _order(assembled, ranks, places, settings.k)
        sets = _cut(ordered, settings.k)
        subgraphs, edges = induce(union, sets)
        ranks = rank_subgraphs(subgraphs, edges, sets, settings, label)
        positions = normalize(subgraphs, sets, ranks, settings)
        ties.append(tied_slots(sets, ranks, positions, is_split, rows * settings.k, offsets))
        ties.append(dropped_members(ordered, is_split, rows, settings.k, offsets))
        new_hop = np.diff(sets.hops, prepend=0) > 0
        row = rows[sets.owners()]
        slots[row, positions] = 2 * (sets.nodes - offsets[sets.nodes])
        slots[row, sets.positions()] += new_hop
        rows = rows[len(sets.ptr) - 1 :]
    field_ptr = graphs.field_ptr(settings.width)
    return slots, by_graph(np.concatenate(ties), field_ptr * settings.k)


def _check_hubs(graphs: GraphSet, union: GraphSet, settings: Settings) -> None:
    """Every neighbor of a hub may assemble all the others, so the work is quadratic."""
    ends = {"in": [union.target], "out": [union.source], "both": [union.source, union.target]}
    degree = np.max(
        [np.bincount(e, minlength=union.num_nodes) for e in ends[settings.direction]], 0
    )
    starts = graphs.node_ptr[:-1][np.diff(graphs.node_ptr) > 0]
    if len(starts) == 0:
        return
    sizes = np.diff(starts, append=graphs.num_nodes)
    roots = np.repeat(sizes if settings.width is None else np.minimum(sizes, settings.width), sizes)
    work = degree.astype(float) * np.minimum(degree, roots)
    squared = np.add.reduceat(work, starts).max()
    if squared > MAX_SQUARED_DEGREES:
        raise ValueError(
            f"scope='field' would label about {squared:.1e} nodes around this graph's hubs (the "
            f"largest has {degree.max():,} edges); the limit is {MAX_SQUARED_DEGREES:.0e}. Use "
            f"scope='graph'."
        )
    check_cost(settings.labeling, np.add.reduceat(work * degree, starts).max())


def rank_subgraphs(
    subgraphs: GraphSet,
    edges: Int32s,
    sets: Neighborhoods,
    settings: Settings,
    label: SubgraphLabeling | None,
) -> Int32s:
    """Each node's rank when its subgraph is labeled as a graph of its own."""
    settings = settings._replace(width=0, exact=False)
    if label is not None:
        subgraphs = subgraphs.with_scores(label(subgraphs, sets.nodes, edges))
    elif settings.labeling in CENTRALITIES:
        subgraphs = with_centrality(subgraphs, settings, renumber=False)
        settings = settings._replace(labeling=None)
    return label_and_assemble(subgraphs, settings).ranks


def _order(
    sets: Neighborhoods, ranks: Int32s, places: Int32s, k: int
) -> tuple[Neighborhoods, NDArray[np.bool_]]:
    """Sort each set by hop, rank and place, and say whether a cut after `k` would split a tie."""
    owners = sets.owners()
    # A counting rank of (set, hop) lets all three keys share one sort.
    hop_start = np.flatnonzero(np.diff(owners, prepend=-1) | np.diff(sets.hops, prepend=0))
    group = np.repeat(np.arange(len(hop_start)), np.diff(hop_start, append=len(owners)))
    by_place = np.argsort(owners * len(places) + places[sets.nodes], kind="stable")
    colors = group * len(places) + ranks
    order = by_place[np.argsort(colors[by_place], kind="stable")]
    is_split = np.diff(sets.ptr) > k
    first_dropped = sets.ptr[:-1][is_split] + k
    is_split[is_split] = colors[order[first_dropped]] == colors[order[first_dropped - 1]]
    return Neighborhoods(sets.ptr, sets.nodes[order], sets.hops[order]), is_split


def _cut(sets: Neighborhoods, k: int) -> Neighborhoods:
    kept = sets.positions() < k
    ptr = np.concatenate([[0], np.cumsum(np.minimum(np.diff(sets.ptr), k))])
    return Neighborhoods(ptr, sets.nodes[kept], sets.hops[kept])


def normalize(
    subgraphs: GraphSet, sets: Neighborhoods, ranks: Int32s, settings: Settings
) -> Int64s:
    """Each node's slot: its canonical place in the subgraph colored by hop and rank."""
    proper = subgraphs.source != subgraphs.target
    colored = subgraphs._replace(
        edge_ptr=np.concatenate([[0], np.cumsum(proper)])[subgraphs.edge_ptr],
        source=subgraphs.source[proper],
        target=subgraphs.target[proper],
        edge_rows=subgraphs.edge_rows[proper],
        label_rows=_HIGH - np.stack([sets.hops, ranks], axis=1),
    )
    given = settings._replace(labeling=None, width=0, exact=True)
    return label_and_assemble(colored, given).places.astype(np.int64)
