"""The paper's feature visualization: a restricted Boltzmann machine on normalized fields."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.sparse.csgraph import connected_components
from scipy.special import expit
from sklearn.neural_network import BernoulliRBM
from torch_geometric.data import Data

from ..arguments import check_integer
from ..patches import gather_patch_edges
from ..pyg.structure import read_structure
from ..transform import PatchySAN
from .canvas import (
    SKY,
    Array,
    Canvas,
    adjacency_of,
    draw_graph,
    layout,
    nearest_nodes,
    plain,
    root_colors,
)

HIDDEN_UNITS, EPOCHS, LEARNING_RATE = 100, 30, 0.01
MAX_FIELDS = 10_000
_MAX_K = 50
_MAX_DRAWN = 400
_SAMPLES = 3


class Motifs(NamedTuple):
    """A trained machine, whose visible units are the entries of a `k` x `k` adjacency matrix.

    `gain` is the number of hidden units that a field turns on, on average.
    """

    machine: BernoulliRBM
    k: int
    directed: bool
    gain: float

    def weights(self, unit: int) -> Array:
        return self.machine.components_[unit].reshape(self.k, self.k)

    def sample(self, unit: int, rng: np.random.Generator) -> Array:
        """An adjacency matrix, drawn with only this hidden unit on.

        The unit is as strong as all that are usually on together. Alone at strength 1, it would
        leave every edge to a coin toss.
        """
        bias = self.machine.intercept_visible_.reshape(self.k, self.k)
        chance = expit(self.gain * self.weights(unit) + bias)
        matrix = rng.random(chance.shape) < (chance if self.directed else (chance + chance.T) / 2)
        if self.directed:
            return matrix & ~np.eye(self.k, dtype=bool)
        return np.triu(matrix, 1) | np.triu(matrix, 1).T

    def distinct_units(self, count: int) -> list[int]:
        """The strongest unit, then each time the one farthest from those already chosen."""
        weights = self.machine.components_
        distance = np.linalg.norm(weights, axis=1)
        units: list[int] = []
        while len(units) < count:
            units.append(int(distance.argmax()))
            distance = np.minimum(distance, np.linalg.norm(weights - weights[units[-1]], axis=1))
        return units


def learn_motifs(data: Data, k: int = 9, seed: int = 0) -> Motifs:
    """Train on the adjacency matrices of the 1-WL fields, or of `MAX_FIELDS` evenly spaced ones."""
    num_nodes = int(read_structure(data).node_ptr[-1])
    if num_nodes == 0:
        raise ValueError("The graph has no nodes")
    stride = -(-num_nodes // MAX_FIELDS)
    transform = PatchySAN(
        check_integer("k", k, 2, _MAX_K), -(-num_nodes // stride), stride, edges=True
    )
    matrices = gather_patch_edges(None, transform(data).patches)[..., 0].numpy(force=True)
    rows = np.random.default_rng(seed).permutation(matrices.reshape(len(matrices), -1))
    machine = BernoulliRBM(
        HIDDEN_UNITS, learning_rate=LEARNING_RATE, n_iter=EPOCHS, random_state=seed
    )
    gain = float(machine.fit_transform(rows).sum(1).mean())
    return Motifs(machine, k, not np.array_equal(matrices, matrices.swapaxes(1, 2)), gain)


def plot_motifs(
    data: Data, k: int = 9, units: int = 4, seed: int = 0, title: str = "", ax: Axes | None = None
) -> Figure:
    """Draw the graph, and for some hidden units their weights and three sampled graphs.

    Args:
        data: A graph. Of a large one, the picture shows a connected part.
        k: The field size.
        units: How many hidden units to show.
        seed: Decides the training and the samples.
        title: The graph's name.
        ax: Where to draw.
    """
    check_integer("units", units, 1, HIDDEN_UNITS)
    motifs, rng = learn_motifs(data, k, seed), np.random.default_rng(seed)
    height = max(1.35 * units + 1.1, 3.5)
    side = min(height - 0.9, 4.5)
    canvas = Canvas(ax, side + 6.3, height)
    _draw_overview(canvas.panel(0.1, 0.6, side, side), data, plain(title or "The graph", 45))

    left = side + 0.95
    canvas.text(left + 0.55, 0.1, "Weights, by\npair of slots", fontsize=10)
    canvas.text(
        left + 3.3, 0.1, "Graphs sampled with only this unit on\n(the root is yellow)", fontsize=10
    )
    for row, unit in enumerate(motifs.distinct_units(units)):
        top = 0.6 + 1.35 * row
        panel = canvas.panel(left, top, 1.1, 1.1)
        image = panel.imshow(motifs.weights(unit), cmap="Greys")
        panel.set(xticks=[0, k - 1], yticks=[0, k - 1], ylabel=f"unit {unit}")
        for column in range(_SAMPLES):
            matrix = motifs.sample(unit, rng)
            panel = canvas.panel(left + 1.4 + 1.3 * column, top - 0.05, 1.2, 1.2)
            draw_graph(panel, matrix, layout(matrix), root_colors(k), min(45, 400 / k))
    bar = canvas.figure.colorbar(
        image, canvas.panel(left, top + 1.45, 1.1, 0.08), orientation="horizontal"
    )
    bar.set_ticks(list(image.get_clim()), labels=["lowest", "highest"])
    return canvas.figure


def _draw_overview(ax: Axes, data: Data, title: str) -> None:
    structure = read_structure(data)
    size = int(structure.node_ptr[-1])
    adjacency = adjacency_of(np.stack([structure.source, structure.target]), size)
    nodes, caption = np.arange(size), f"{size:,} nodes"
    if size > _MAX_DRAWN:
        component = connected_components(adjacency, directed=False)[1]
        largest = np.flatnonzero(component == np.bincount(component).argmax())
        typical = largest[
            np.argsort(adjacency.getnnz(axis=1)[largest], kind="stable")[len(largest) // 2]
        ]
        nodes = nearest_nodes(adjacency, typical, _MAX_DRAWN)
        caption = f"{len(nodes)} of {size:,} nodes, around a typical one"
    matrix = adjacency[nodes][:, nodes].toarray()
    draw_graph(ax, matrix, layout(matrix), [SKY] * len(nodes), min(80, 4000 / len(nodes)))
    ax.set_title(f"{title}\n{caption}", fontsize=10, parse_math=False)
