"""What a trained `RoleConv` makes of each role."""

from collections import Counter
from collections.abc import Iterable

import networkx as nx
import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch_geometric.data import Data
from torch_geometric.utils import from_networkx

from ..fields.roles import codes as role_codes
from ..fields.roles.codes import SMALLEST_RING, part_of, size_range
from ..nn import RoleConv
from ..patches.roles import found_roles
from ..pyg.structure import read_edges
from .canvas import Canvas

_MAX_ROLES = 24


def describe_role(code: int) -> str:
    hop, rings = part_of(code, role_codes.HOP), part_of(code, role_codes.RINGS)
    words = [f"hop {hop}" if hop else "root"]
    if hop <= 1:
        degree = size_range(part_of(code, role_codes.DEGREE if hop else role_codes.ROOT_DEGREE))
        words.append(f"degree {degree}")
    if hop == 1:
        words.append(f"root's {size_range(part_of(code, role_codes.ROOT_DEGREE))}")
    if more := part_of(code, role_codes.PARENTS):
        words.append(f"{more + 1}{'+' * (more == 3)} parents")
    if peers := part_of(code, role_codes.PEERS):
        words.append(f"{size_range(peers)} peer{'s' * (peers > 1)}")
    if part_of(code, role_codes.RETURNS) != (hop == 1):
        words.append("one-way" if hop == 1 else "hears the root")
    words += ["hub"] * part_of(code, role_codes.HUB)
    bits = range(role_codes.RINGS[1])
    sizes = [f"{SMALLEST_RING + i}{'+' * (i == bits[-1])}" for i in bits if rings >> i & 1]
    return ", ".join(words + [f"ring of {' and '.join(sizes)}"] * bool(sizes))


def common_roles(graphs: Iterable[Data] | None, k: int) -> list[int]:
    """By hop. Without graphs: those of a ring of five and one of six, with a short tail."""
    if graphs is None:
        shape = nx.disjoint_union(nx.tadpole_graph(6, 2), nx.cycle_graph(5))
        graphs = [from_networkx(shape)]
    counts: Counter[int] = Counter()
    for graph in graphs:
        members, codes = found_roles(read_edges(graph)[0].cpu(), graph.num_nodes, k)
        counts.update(dict(zip(codes.tolist(), members[:, 2].bincount().tolist(), strict=True)))
    if not counts:
        raise ValueError("The graphs have no nodes")
    common = [code for code, _ in counts.most_common(_MAX_ROLES)]
    return sorted(common, key=lambda code: (part_of(code, role_codes.HOP), code))


def plot_role_filters(
    conv: RoleConv, graphs: Iterable[Data] | None, filters: list[int], ax: Axes | None
) -> Figure:
    codes = common_roles(graphs, conv.k)
    with torch.no_grad():
        table = conv.role_weights(
            torch.tensor(codes, dtype=torch.int32, device=conv.lin_role.weight.device)
        )
    weights, limit = table[:, filters].float().cpu().numpy(), float(table.abs().max())
    width, height = float(np.clip(0.3 * len(filters), 1.6, 6)), 0.22 * len(codes)
    canvas = Canvas(ax, width + 4.3, height + 1.1)
    panel = canvas.panel(3.4, 0.45, width, height, "Weights of the most common roles")
    image = panel.imshow(weights, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    panel.set_yticks(range(len(codes)), list(map(describe_role, codes)))
    panel.set_xticks(
        range(len(filters)), list(map(str, filters)), rotation=90 * (len(filters) > 20)
    )
    panel.set_xlabel("filter", fontsize=9)
    canvas.figure.colorbar(image, canvas.panel(width + 3.55, 0.45, 0.12, height))
    return canvas.figure
