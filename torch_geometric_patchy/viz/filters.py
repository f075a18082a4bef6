"""What a trained `PatchyConv` looks for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch_geometric.data import Data

from ..arguments import check_integer
from ..nn import PatchyConv, RoleConv
from ..patches import patch_index
from ..pyg.internals import attributes
from ..pyg.structure import read_structure
from .canvas import Canvas, adjacency_of, draw_graph, label_slots, layout, root_colors
from .role_filters import plot_role_filters

_MAX_CHANNELS = 24


class Match(NamedTuple):
    """A field, as a graph's index in the dataset and the nodes in its slots."""

    output: float
    graph: int
    nodes: list[int]


@torch.no_grad()
def top_fields(
    conv: PatchyConv, dataset: Data | Iterable[Data], count: int = 3
) -> list[list[Match]]:
    """For each filter, the fields that give the highest outputs. Equal outputs count once.

    The graphs need `patches`, and the `x` that this layer takes as its input.
    """
    check_integer("count", count, 1)
    best: list[dict[float, Match]] = [{} for _ in range(conv.out_channels)]
    device = next(conv.parameters()).device
    was_training = conv.training
    try:
        conv.eval()
        for number, graph in enumerate([dataset] if isinstance(dataset, Data) else dataset):
            graph = graph.clone().to(device)
            edge_attr = graph.edge_attr if conv.edge_dim else None
            outputs = (
                conv(graph.x, graph.edge_index, attributes(graph).get("patches"), edge_attr)
                .float()
                .cpu()
                .numpy()
            )
            index = patch_index(graph.patches).cpu().numpy()
            real = np.flatnonzero(index[:, 0] >= 0)
            for found, column in zip(best, outputs[real].round(5).T, strict=True):
                values, fields = np.unique(column, return_index=True)
                for value, field in zip(
                    values[-count:].tolist(), real[fields[-count:]], strict=True
                ):
                    found.setdefault(
                        value, Match(value, number, index[field][index[field] >= 0].tolist())
                    )
                for value in sorted(found)[:-count]:
                    del found[value]
    finally:
        conv.train(was_training)
    return [sorted(found.values(), reverse=True) for found in best]


def plot_filters(
    conv: PatchyConv | RoleConv,
    dataset: Data | Sequence[Data] | None = None,
    filters: Iterable[int] | None = None,
    count: int = 3,
    ax: Axes | None = None,
) -> Figure:
    """Draw each filter's weights by slot, and the fields in `dataset` that excite it most.

    For a `RoleConv`, draw the weights of the roles that are most common in `dataset`.

    Args:
        conv: A trained layer.
        dataset: Graphs with `patches`, and with the `x` that this layer takes. Without them, only
            the weights are drawn.
        filters: The output channels to draw. By default the first 4, or 16 of a `RoleConv`.
        count: How many fields to draw for each filter.
        ax: Where to draw.
    """
    most = 16 if isinstance(conv, RoleConv) else 4
    graphs = [dataset] if isinstance(dataset, Data) else dataset
    chosen = list(range(min(most, conv.out_channels)) if filters is None else filters)
    check_integer("len(filters)", len(chosen), 1)
    for number in chosen:
        check_integer("filters", number, 0, conv.out_channels - 1)
    if isinstance(conv, RoleConv):
        return plot_role_filters(conv, graphs, chosen, ax)
    weights = conv.slot_weights().detach().float().cpu().numpy()[chosen]
    channels = np.sort(np.argsort(-np.abs(weights).sum((0, 1)))[:_MAX_CHANNELS])
    matches = [[]] * conv.out_channels if graphs is None else top_fields(conv, graphs, count)

    canvas = Canvas(ax, 4.4 + (0 if graphs is None else 2 * count), 2.15 * len(chosen) + 1.15)
    canvas.text(2.2, 0.1, "Weights", fontsize=11)
    if graphs is not None:
        canvas.text(4.2 + count, 0.1, "The fields that excite it most", fontsize=11)
        canvas.text(
            4.2 + count,
            0.34,
            "the root is yellow; nodes read slot:largest input channel",
            fontsize=8,
        )
    limit = np.abs(weights).max()
    for row, number in enumerate(chosen):
        top = 0.6 + 2.15 * row
        panel = canvas.panel(0.8, top, 3.1, 1.7)
        image = panel.imshow(
            weights[row][:, channels], cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto"
        )
        panel.set_xticks(range(len(channels)), channels, rotation=90 * (len(channels) > 12))
        panel.set_ylabel(f"filter {number}\nslot", fontsize=9)
        label_slots(panel, conv.k, "y")
        for column, match in enumerate(matches[number]):
            assert graphs is not None
            _draw_match(canvas.panel(4.3 + 2 * column, top, 1.8, 1.8), graphs[match.graph], match)
            canvas.text(
                5.2 + 2 * column,
                top + 1.8,
                f"{match.output:.2f} at graph {match.graph}, node {match.nodes[0]}",
                fontsize=8,
            )
    some = (
        f" (the {len(channels)} with the largest weights)"
        if len(channels) < weights.shape[2]
        else ""
    )
    panel.set_xlabel(f"input channel{some}", fontsize=9)
    canvas.figure.colorbar(image, canvas.panel(1.35, top + 2.3, 2, 0.09), orientation="horizontal")
    return canvas.figure


def _draw_match(ax: Axes, graph: Data, match: Match) -> None:
    structure = read_structure(graph)
    adjacency = adjacency_of(np.stack([structure.source, structure.target]), graph.num_nodes)
    matrix = adjacency[match.nodes][:, match.nodes].toarray()
    channels = graph.x.reshape(graph.num_nodes, -1)[match.nodes].argmax(1).tolist()
    labels = [f"{slot}:{channel}" for slot, channel in enumerate(channels)]
    draw_graph(
        ax, matrix, layout(matrix), root_colors(len(matrix)), min(230, 2300 / len(matrix)), labels
    )
