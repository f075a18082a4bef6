"""What all pictures share: colors, panels, text and small drawings of graphs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import igraph
import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image
from scipy import sparse

# From Okabe and Ito's palette for color-blind readers.
YELLOW, SKY, BLUE, ORANGE = "#F0E442", "#56B4E9", "#0072B2", "#D55E00"
INK, GREY, PALE = "#222222", "#999999", "#E4E4E4"
_MAX_ARROWS = 150

Array = NDArray[Any]


class Canvas:
    """Places panels inside one `Axes`, in inches of a picture of the given size."""

    def __init__(self, ax: Axes | None, width: float, height: float) -> None:
        self.ax = ax or pyplot.figure(figsize=(width, height)).add_axes((0, 0, 1, 1))
        self.ax.set_axis_off()
        self.width, self.height = width, height
        self.figure: Figure = self.ax.figure.figure  # type: ignore[assignment]

    def panel(self, left: float, top: float, width: float, height: float, title: str = "") -> Axes:
        bottom = 1 - (top + height) / self.height
        panel = self.ax.inset_axes(
            (left / self.width, bottom, width / self.width, height / self.height)
        )
        panel.set_title(title, fontsize=10, parse_math=False)
        panel.tick_params(labelsize=8, length=2)
        return panel

    def text(self, x: float, top: float, text: str, **style: Any) -> None:
        style = {"fontsize": 9, "ha": "center", "va": "top", "color": INK, **style}
        position = x / self.width, 1 - top / self.height
        self.ax.text(*position, text, transform=self.ax.transAxes, parse_math=False, **style)


def save(figure: Figure, path: Path) -> None:
    """Write a small file in which SVG text stays text, and close the figure."""
    path.parent.mkdir(parents=True, exist_ok=True)
    suffix = path.suffix.lower()
    with pyplot.rc_context({"svg.fonttype": "none", "svg.hashsalt": "patchy"}):
        figure.savefig(path, dpi=120, metadata={"Date": None} if suffix == ".svg" else None)
    pyplot.close(figure)
    if suffix == ".png":
        with Image.open(path) as image:
            palette = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
        palette.save(path, optimize=True)


def plain(name: object, limit: int = 30) -> str:
    """A user's name for something, on one line and short enough to draw."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def adjacency_of(edge_index: Array, num_nodes: int) -> sparse.csr_matrix:
    ones = np.ones(edge_index.shape[1], bool)
    return sparse.csr_matrix((ones, tuple(edge_index)), shape=(num_nodes, num_nodes))


def nearest_nodes(adjacency: sparse.csr_matrix, start: int, count: int) -> Array:
    return sparse.csgraph.breadth_first_order(adjacency, start, False, False)[:count]


def layout(matrix: Array) -> Array:
    """Positions within [-1, 1] that keep graph distances, with the components side by side."""
    edges = np.argwhere(np.triu(matrix | matrix.T, 1))
    graph = igraph.Graph(len(matrix), edges.tolist())
    positions = np.array(graph.layout_kamada_kawai().coords)
    positions -= (positions.max(0) + positions.min(0)) / 2
    return positions / max(np.abs(positions).max(), 1e-9)


def draw_graph(
    ax: Axes,
    matrix: Array,
    positions: Array,
    colors: Any,
    size: float,
    labels: Sequence[str] = (),
    edge_color: str = GREY,
) -> None:
    """Draw a boolean adjacency matrix. The first node is the root, and goes on top."""
    one_way = np.argwhere(matrix & ~matrix.T)
    lines = np.argwhere(np.triu(matrix & matrix.T, 1))
    if len(one_way) > _MAX_ARROWS:
        lines, one_way = np.concatenate([lines, one_way]), one_way[:0]
    width = float(np.clip(9 / np.sqrt(len(lines) + len(one_way) + 1), 0.2, 1.1))
    ax.add_collection(
        LineCollection(
            list(positions[lines]),
            colors=edge_color,
            linewidths=width,
            zorder=1,
            alpha=min(1, 25 / np.sqrt(len(lines) + 1)),
        )
    )
    gap = np.sqrt(size) / 2
    arrow = {
        "arrowstyle": "-|>",
        "color": edge_color,
        "lw": width,
        "shrinkA": gap,
        "shrinkB": gap,
        "mutation_scale": 8,
    }
    for u, v in one_way:
        ax.annotate("", positions[v], positions[u], arrowprops=arrow, zorder=1)
    ax.scatter(
        positions[::-1, 0],
        positions[::-1, 1],
        s=size,
        c=list(colors)[::-1],
        edgecolors=INK,
        linewidths=min(0.6, size / 40),
        zorder=2,
    )
    for (x, y), label in zip(positions, labels, strict=False):
        ax.text(
            x,
            y,
            label,
            ha="center",
            va="center_baseline",
            fontsize=min(9, gap * 2.5 / max(len(label), 2)),
            parse_math=False,
        )
    ax.set(xlim=(-1.16, 1.16), ylim=(-1.16, 1.16), aspect="equal")
    ax.set_axis_off()


def root_colors(count: int) -> list[str]:
    return [YELLOW] + [SKY] * (count - 1)


def label_slots(ax: Axes, k: int, axes: str = "xy") -> None:
    ticks = range(0, k, -(-k // 12))
    for axis in axes:
        getattr(ax, f"set_{axis}ticks")(ticks)
