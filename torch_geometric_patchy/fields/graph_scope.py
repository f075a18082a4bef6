"""`scope="graph"`: label each graph once, and build its fields."""

import numpy as np

from . import locality
from .driver import Labeled, run_pipeline
from .graphs import GraphSet
from .labeling.centrality import centrality_rows, check_cost
from .labeling.names import CENTRALITIES
from .settings import Settings
from .solver.pieces import color_pieces


def label_and_assemble(graphs: GraphSet, settings: Settings) -> Labeled:
    if settings.labeling in CENTRALITIES:
        graphs = with_centrality(graphs, settings)
    if graphs.num_nodes < locality.MIN_NODES or np.diff(graphs.node_ptr).max() < locality.MIN_NODES:
        return run_pipeline(graphs, settings, color_pieces)
    moved, new = locality.renumber(graphs)
    slots, ties, ranks, places, is_canonical = run_pipeline(moved, settings, color_pieces)
    restored = np.empty_like(slots)
    locality.restore_slots(graphs.node_ptr, new, slots, settings.width, restored, *ties)
    rows = graphs.node_offsets() + new
    return Labeled(restored, ties, ranks[rows], places[rows], is_canonical)


def with_centrality(graphs: GraphSet, settings: Settings, renumber: bool = True) -> GraphSet:
    """Put the ranks of a centrality in front of the label rows.

    It is computed in canonical order, unless the nodes already have one, so that even its rounding
    errors are the same for every numbering.
    """
    assert settings.labeling is not None
    sizes = np.diff(graphs.node_ptr).astype(float)
    check_cost(settings.labeling, (sizes * (sizes + np.diff(graphs.edge_ptr))).max(initial=0))
    if renumber:
        by_wl = settings.for_order()._replace(labeling="wl", wl_iterations=None)
        places = label_and_assemble(graphs, by_wl).places.astype(np.int64)
        union = graphs.as_one_graph()
        canonical = graphs._replace(source=places[union.source], target=places[union.target])
        rows = centrality_rows(canonical, settings.labeling, settings.direction)
        rows = rows[graphs.node_offsets() + places]
    else:
        rows = centrality_rows(graphs, settings.labeling, settings.direction)
    return graphs.with_scores(rows)
