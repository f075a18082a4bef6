"""Call the compiled pipeline: make room for its results, and name them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .graphs import GraphSet
from .labeling.refinement import UNTIL_STABLE
from .pipeline import fill_fields
from .runtime.arrays import Int32s, Ragged, trimmed
from .runtime.callback import address_of
from .settings import FOLLOW, Settings
from .slots import DUMMY

# `canonical.order` describes its question and its answer.
Solver = Callable[[bytes], bytes]


class Labeled(NamedTuple):
    """`ranks` count the nodes with a higher label, and `places` are the canonical order.

    `slots.py` describes `slots`, and `normalization/tie_groups.py` describes `ties`.
    """

    slots: Int32s
    ties: Ragged
    ranks: Int32s
    places: Int32s
    is_canonical: bool


def run_pipeline(graphs: GraphSet, settings: Settings, solver: Solver) -> Labeled:
    """A centrality must be among the label rows by now."""
    rounds = 0
    if settings.labeling == "wl":
        rounds = UNTIL_STABLE if settings.wl_iterations is None else settings.wl_iterations
    num_nodes = graphs.num_nodes
    num_fields = settings.width * graphs.num_graphs if settings.has_width else num_nodes
    slots = np.empty((num_fields, settings.k), np.int32)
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
        address_of(solver),
        settings.exact,
        settings.width,
        settings.stride,
        slots,
        ranks,
        places,
        ties,
        num_ties,
    )
    return Labeled(slots, trimmed(ties, num_ties, total_ties), ranks, places, is_canonical)
