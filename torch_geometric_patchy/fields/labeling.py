"""Run a labeling, and with it the compiled path."""

from typing import NamedTuple

import numpy as np

from . import locality
from .centrality import CENTRALITIES, centrality_rows, check_cost
from .graphs import FOLLOW, GraphSet, Settings
from .jit import Int32s
from .pipeline import fill_fields
from .ragged import Ragged, trimmed
from .refinement import UNTIL_STABLE

DUMMY = -1


class Labeled(NamedTuple):
    """`ranks` count the nodes with a higher label, and `places` are the canonical order.

    A slot is `DUMMY`, or twice its node, plus 1 if it is the first of a hop after the root's.
    `tie_groups.py` describes `ties`.
    """

    slots: Int32s
    ties: Ragged
    ranks: Int32s
    places: Int32s
    is_canonical: bool


def label_and_assemble(graphs: GraphSet, settings: Settings) -> Labeled:
    """Label each graph as a whole, and build its fields. `width=0` gives labels and order alone."""
    if settings.labeling in CENTRALITIES:
        graphs = with_centrality(graphs, settings)
    if graphs.num_nodes < locality.MIN_NODES or np.diff(graphs.node_ptr).max() < locality.MIN_NODES:
        return run_kernel(graphs, settings)
    moved, new = locality.renumber(graphs)
    slots, ties, ranks, places, is_canonical = run_kernel(moved, settings)
    restored = np.empty_like(slots)
    width = -1 if settings.width is None else settings.width
    locality.restore_slots(graphs.node_ptr, new, slots, width, restored, *ties)
    rows = graphs.node_offsets() + new
    return Labeled(restored, ties, ranks[rows], places[rows], is_canonical)


def run_kernel(graphs: GraphSet, settings: Settings) -> Labeled:
    """The compiled path alone: no centrality, and no renumbering."""
    rounds = 0
    if settings.labeling == "wl":
        rounds = UNTIL_STABLE if settings.wl_iterations is None else settings.wl_iterations
    width, num_nodes = settings.width, graphs.num_nodes
    slots = np.empty(
        (num_nodes if width is None else width * graphs.num_graphs, settings.k), np.int32
    )
    slots.fill(DUMMY)
    ranks, places = np.empty(num_nodes, np.int32), np.empty(num_nodes, np.int32)
    # An edge can add a dropped member at each of its ends, and one row is written on trial.
    ties = np.empty((slots.size + 2 * len(graphs.source) + 1 if len(slots) else 0, 2), np.int32)
    num_ties = np.empty(graphs.num_graphs, np.int64)
    is_canonical, total_ties = fill_fields(
        *graphs,
        settings.labeling in ("wl", "degree"),
        rounds,
        FOLLOW[settings.direction],
        settings.exact,
        -1 if width is None else width,
        settings.stride,
        slots,
        ranks,
        places,
        ties,
        num_ties,
    )
    return Labeled(slots, trimmed(ties, num_ties, total_ties), ranks, places, is_canonical)


def with_centrality(graphs: GraphSet, settings: Settings, renumber: bool = True) -> GraphSet:
    """Put the ranks of a centrality in front of the label rows.

    It is computed in canonical order, unless the nodes already have one, so that even its rounding
    errors are the same for every numbering.
    """
    assert settings.labeling is not None
    sizes = np.diff(graphs.node_ptr).astype(float)
    check_cost(settings.labeling, (sizes * (sizes + np.diff(graphs.edge_ptr))).max(initial=0))
    if renumber:
        by_wl = settings._replace(labeling="wl", wl_iterations=None, width=0)
        places = label_and_assemble(graphs, by_wl).places.astype(np.int64)
        union = graphs.as_one_graph()
        canonical = graphs._replace(source=places[union.source], target=places[union.target])
        rows = centrality_rows(canonical, settings.labeling, settings.direction)
        rows = rows[graphs.node_offsets() + places]
    else:
        rows = centrality_rows(graphs, settings.labeling, settings.direction)
    return graphs.with_scores(rows)
