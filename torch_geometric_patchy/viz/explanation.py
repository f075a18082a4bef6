"""A score for each node, drawn on the molecule or graph."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from torch import Tensor
from torch_geometric.data import Data

from ..io.molecules import chemistry, parse
from ..pyg.internals import attributes
from ..pyg.structure import read_structure
from .canvas import GREY, INK, Array, Canvas, adjacency_of, draw_graph, layout, plain

_MAX_DRAWN, _MAX_LABELED = 150, 60
# The ends of the scale are left off, so that labels stay legible.
_COLORS = ListedColormap(colormaps["RdBu_r"](np.linspace(0.15, 0.85, 128)))


def plot_explanation(
    graph: Data | str,
    scores: Tensor,
    node: int | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Color each node by its score. Of a large graph, only those with the largest are drawn.

    Args:
        graph: A graph, or a SMILES.
        scores: What `Predictor.explain` returned.
        node: A node to circle, such as the one whose prediction is explained.
        title: What is explained.
        ax: Where to draw.
    """
    values = scores.numpy(force=True)
    smiles = graph if isinstance(graph, str) else attributes(graph).get("smiles")
    molecule: Any = parse(smiles) if isinstance(smiles, str) else None
    if isinstance(graph, str) and molecule is None:
        raise ValueError(f"The SMILES {graph!r} cannot be parsed")
    size = graph.num_nodes if isinstance(graph, Data) else molecule.GetNumAtoms()
    if values.shape != (size,):
        raise ValueError(f"'scores' must have shape [{size}], got {list(values.shape)}")
    canvas = Canvas(ax, 6.4, 6.9)
    panel = canvas.panel(0.2, 0.45, 6, 5.6)
    if molecule is not None and molecule.GetNumAtoms() == size:
        shown, (matrix, positions, labels) = np.arange(size), _lay_out_molecule(molecule, panel)
    else:
        shown, matrix, labels = _strongest(graph, values, node)
        positions = layout(matrix)
        title += f" ({len(shown)} of {size:,} nodes)" * (len(shown) < size)
    limit = float(np.abs(values).max()) or 1
    scale = ScalarMappable(Normalize(-limit, limit), _COLORS)
    area = min(420, 9000 / len(shown))
    colors = list(map(tuple, scale.to_rgba(values[shown])))
    draw_graph(panel, matrix, positions, colors, area, labels * (len(shown) <= _MAX_LABELED))
    if node is not None:
        x, y = positions[shown == node].T
        panel.scatter(x, y, 2.2 * area, "none", edgecolors=INK, zorder=3)
    canvas.text(3.2, 0.12, plain(title, 70), fontsize=11)
    bar = canvas.figure.colorbar(scale, canvas.panel(1.7, 6.2, 3, 0.12), orientation="horizontal")
    bar.set_label("lowers it  |  raises it", fontsize=9)
    return canvas.figure


def _lay_out_molecule(molecule: object, ax: Axes) -> tuple[Array, Array, list[str]]:
    """Also draws the second line of each double bond."""
    from rdkit.Chem import rdDepictor

    chem = chemistry()
    mol = chem.Mol(molecule)
    chem.KekulizeIfPossible(mol)
    rdDepictor.Compute2DCoords(mol)
    positions = mol.GetConformer().GetPositions()[:, :2]
    positions -= (positions.max(0) + positions.min(0)) / 2
    positions /= max(np.abs(positions).max(), 4)
    for bond in mol.GetBonds():
        ends = positions[[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]]
        across = 0.1 * (ends[1] - ends[0])[::-1] * [1, -1]
        for side in (1, -1)[: max(0, int(bond.GetBondTypeAsDouble()) - 1)]:
            ax.plot(*(ends + side * across).T, color=GREY, linewidth=1, zorder=1)
    labels = [atom.GetSymbol() for atom in mol.GetAtoms()]
    return chem.GetAdjacencyMatrix(mol) > 0, positions, labels


def _strongest(graph: Data, values: Array, node: int | None) -> tuple[Array, Array, list[str]]:
    strength = np.abs(values).astype(float)
    if node is not None:
        strength[node] = np.inf
    shown = np.argsort(-strength, kind="stable")[:_MAX_DRAWN]
    shown = shown if node is None else shown[strength[shown] > 0][:_MAX_LABELED]
    structure = read_structure(graph)
    adjacency = adjacency_of(np.stack([structure.source, structure.target]), len(values))
    names = attributes(graph).get("node_names", range(len(values)))
    return shown, adjacency[shown][:, shown].toarray(), [plain(names[v], 8) for v in shown]
