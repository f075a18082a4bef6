"""`scope="field"`: label each neighborhood, cut it to `k` nodes, and label it again."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .assembly.neighborhoods import Neighborhoods, assemble_neighborhoods, induce
from .field_scope_limits import check_work
from .graph_scope import label_and_assemble, with_centrality
from .graphs import GraphSet
from .labeling.names import CENTRALITIES
from .normalization.field_scope_ties import by_graph, dropped_members, tied_slots
from .runtime.arrays import Int32s, Int64s, Ragged
from .settings import Settings
from .slots import DUMMY, as_slot, node_in

_HIGH = 2**30  # Rows put high values first, and hops and ranks count from the front.

# Gets subgraphs with the ids of their nodes and edges, and returns rows that label the nodes.
SubgraphLabeling = Callable[[GraphSet, Int32s, Int32s], Int32s]


def label_within_fields(
    graphs: GraphSet, settings: Settings, scores: Int32s | None, label: SubgraphLabeling | None
) -> tuple[Int32s, Ragged]:
    """Return the slots and their ties. `scores` and `label` stand for the caller's labeling."""
    union = graphs.as_one_graph()
    check_work(graphs, union, settings)
    # Fields of one slot are the selection alone: each holds its root.
    selection = settings._replace(k=1)
    if settings.labeling in CENTRALITIES and not settings.has_width:
        # With no roots to select, any canonical order breaks the ties.
        selection = selection._replace(labeling="wl")
    selected = label_and_assemble(graphs.with_scores(scores), selection)
    field_ptr, offsets = graphs.field_ptr(settings.width), graphs.node_offsets()
    rows = np.flatnonzero(selected.slots[:, 0] != DUMMY)
    first_nodes = np.repeat(graphs.node_ptr[:-1], np.diff(field_ptr))
    roots = (first_nodes + node_in(selected.slots[:, 0]))[rows]
    places = (selected.places + offsets).astype(np.int32)

    slots = np.full((field_ptr[-1], settings.k), DUMMY, np.int32)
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
        by_slot = np.empty_like(sets.nodes)
        by_slot[sets.ptr[sets.owners()] + positions] = sets.nodes - offsets[sets.nodes]
        slots[row, sets.positions()] = as_slot(by_slot, new_hop)
        rows = rows[len(sets.ptr) - 1 :]
    return slots, by_graph(np.concatenate(ties), field_ptr * settings.k)


def rank_subgraphs(
    subgraphs: GraphSet,
    edges: Int32s,
    sets: Neighborhoods,
    settings: Settings,
    label: SubgraphLabeling | None,
) -> Int32s:
    """Each node's rank when its subgraph is labeled as a graph of its own."""
    settings = settings.for_labels()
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
    given = settings.for_order()._replace(labeling=None, exact=True)
    return label_and_assemble(colored, given).places.astype(np.int64)
