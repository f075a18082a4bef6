"""The steps from a graph to one root's field."""

import difflib

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from torch_geometric.data import Data

from ..arguments import check_integer
from ..fields.assembly.neighborhoods import assemble_neighborhoods
from ..patches import patch_hops, patch_index
from ..pyg.attributes import Attributes, read_graphs
from ..pyg.structure import read_structure
from ..transform import PatchySAN
from ..transform.custom_labeling import describe
from .canvas import (
    BLUE,
    INK,
    PALE,
    YELLOW,
    Array,
    Canvas,
    adjacency_of,
    draw_graph,
    label_slots,
    layout,
    nearest_nodes,
    plain,
    root_colors,
)

_MAX_DRAWN = 120
_MAX_NAMED = 20


def plot_field(
    data: Data, node: int | str, transform: PatchySAN | None = None, ax: Axes | None = None
) -> Figure:
    """Draw the labels, the assembled neighborhood, the numbered field and its adjacency matrix.

    Args:
        data: A graph. If it has a list `node_names`, the picture uses those names.
        node: The root, as a number or as one of `data.node_names`.
        transform: Says how to build the field; its `width` is ignored. By default `PatchySAN()`.
        ax: Where to draw, about three times as wide as high.
    """
    transform = transform or PatchySAN()
    graph = read_graphs(data, read_structure(data), Attributes())
    names = getattr(data, "node_names", range(graph.num_nodes))
    root = _find_node(node, names)
    k = transform.k
    patches = transform.replace(width=None, stride=1, edges=False)(data).patches
    field = patch_index(patches)[root].numpy(force=True)
    field = field[field >= 0]
    ranks = transform.label_ranks(data).numpy(force=True)
    by_label = np.argsort(np.argsort(ranks, kind="stable")).astype(np.int32)
    (assembled,) = assemble_neighborhoods(graph, by_label, np.array([root]), k, transform.direction)
    hop_of = dict(zip(assembled.nodes.tolist(), assembled.hops.tolist(), strict=True))

    adjacency = adjacency_of(np.stack([graph.source, graph.target]), graph.num_nodes)
    # The field comes first, so that a large graph or neighborhood is cut short around it.
    around = _first_distinct([field, assembled.nodes])
    shown = _first_distinct([around, nearest_nodes(adjacency, root, _MAX_DRAWN)])

    def among(nodes: Array) -> Array:
        return adjacency[nodes][:, nodes].toarray()

    canvas = Canvas(ax, 12.6, 4.1)
    labeling = (
        transform.labeling if isinstance(transform.labeling, str) else describe(transform.labeling)
    )
    titles = [
        f"1. Label the nodes ({labeling})",
        "2. Assemble, a hop at a time",
        f"3. Rank, and keep k = {k}",
    ]
    panels = [canvas.panel(0.1 + 2.85 * i, 0.65, 2.7, 2.7, title) for i, title in enumerate(titles)]
    canvas.text(
        0.15,
        0.08,
        f"The field of node “{plain(names[root], 70)}”, in yellow",
        ha="left",
        fontsize=12,
    )

    _draw_labels(canvas, panels[0], among(shown), ranks[shown])
    if len(shown) < graph.num_nodes:
        canvas.text(
            1.45, 3.85, f"{len(shown)} of {graph.num_nodes:,} nodes, around the root", fontsize=8
        )

    positions = _rings(among(around), np.array([hop_of[v] for v in around]))
    size = min(240, 5000 / len(around))
    kept = root_colors(len(field)) + [PALE] * (len(around) - len(field))
    hop_labels = [str(hop_of[v]) for v in around] if size > 100 else []
    draw_graph(panels[1], among(around), positions, kept, size, hop_labels)
    note = f"{len(hop_of):,} nodes within {_count(max(hop_of.values()), 'hop')}"
    note += f", {len(around)} drawn" if len(around) < len(hop_of) else ""
    note += "\nnumbers are hops" if hop_labels else "\nrings are hops"
    canvas.text(4.3, 3.45, note + ("; grey nodes are cut" if len(around) > len(field) else ""))

    hops = patch_hops(patches)[root, : len(field)].numpy(force=True)
    slots = [str(slot) for slot in range(len(field))]
    # Nodes stay where they were, unless a crowd of cut ones has pressed them together.
    positions = (
        positions[: len(field)] if len(around) <= 2 * len(field) else _rings(among(field), hops)
    )
    draw_graph(
        panels[2],
        among(field),
        positions,
        root_colors(len(field)),
        min(300, 5000 / len(field)),
        slots,
    )
    dummies = f"\n{_count(k - len(field), 'slot')} left for dummies" if len(field) < k else ""
    canvas.text(7.15, 3.45, f"numbers are slots: by hop, then by label{dummies}")

    panel = canvas.panel(8.85, 0.9, 2.2, 2.2)
    canvas.text(9.95, 0.46, "4. Its adjacency matrix", fontsize=10)
    _draw_matrix(panel, among(field), k, [plain(names[v], 24) for v in field])
    return canvas.figure


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _find_node(node: int | str, names: range | list[str]) -> int:
    if not isinstance(node, str):
        return check_integer("node", node, 0, len(names) - 1)
    names = list(map(str, names))
    if node not in names:
        close = difflib.get_close_matches(node, names, cutoff=0.4) or names[:3]
        raise ValueError(f"No node is named {node!r}. Names include {', '.join(map(repr, close))}.")
    return names.index(node)


def _first_distinct(parts: list[Array]) -> Array:
    return np.array(list(dict.fromkeys(np.concatenate(parts).tolist()))[:_MAX_DRAWN])


def _rings(matrix: Array, hops: Array) -> Array:
    """A ring for each hop, on which the nodes keep the circular order of a free layout."""
    free = layout(matrix)
    angles = np.arctan2(*(free - free[0]).T[::-1])
    positions = np.zeros((len(hops), 2))
    for hop in range(1, hops.max() + 1):
        ring = np.flatnonzero(hops == hop)
        ring = ring[np.argsort(angles[ring])]
        even = 2 * np.pi * np.arange(len(ring)) / len(ring)
        turned = np.exp(1j * (even + np.angle(np.exp(1j * (angles[ring] - even)).sum())))
        positions[ring] = np.stack([turned.real, turned.imag], axis=1) * hop / hops.max()
    return positions


def _draw_labels(canvas: Canvas, ax: Axes, matrix: Array, ranks: Array) -> None:
    shades = ListedColormap(colormaps["Blues"](np.linspace(0.05, 1, 64)))
    distinct = np.unique(ranks)
    height = 1 - np.searchsorted(distinct, ranks) / max(len(distinct) - 1, 1)
    size = min(200, 4500 / len(matrix))
    positions = layout(matrix)
    draw_graph(ax, matrix, positions, shades(height), size)
    ax.scatter(
        positions[0, 0],
        positions[0, 1],
        s=max(size, 90),
        c=YELLOW,
        edgecolors=INK,
        linewidths=1,
        zorder=3,
    )
    bar = canvas.figure.colorbar(
        ScalarMappable(cmap=shades), canvas.panel(0.65, 3.48, 1.6, 0.1), orientation="horizontal"
    )
    bar.set_ticks([0, 1], labels=["low label", "high label"])


def _draw_matrix(ax: Axes, matrix: Array, k: int, names: list[str]) -> None:
    cells = np.full((k, k), 2)
    cells[: len(matrix), : len(matrix)] = matrix
    ax.pcolormesh(
        *[np.arange(k + 1) - 0.5] * 2,
        cells,
        cmap=ListedColormap(["white", BLUE, PALE]),
        vmin=0,
        vmax=2,
        edgecolors=PALE,
        linewidth=4 / k,
    )
    ax.set(ylim=(k - 0.5, -0.5), aspect="equal")
    label_slots(ax, k)
    ax.set_xlabel("edge from the row's slot\nto the column's slot", fontsize=9)
    if k <= _MAX_NAMED:
        for slot, name in enumerate(names):
            ax.text(k * 1.02 - 0.5, slot, name, va="center", fontsize=8, parse_math=False)
