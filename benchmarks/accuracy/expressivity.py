"""Graphs that 1-WL cannot tell apart: SR25, BREC and CSL."""

from itertools import combinations

import networkx as nx
import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GIN, global_add_pool
from torch_geometric.utils import from_networkx

from torch_geometric_patchy import PSCN, PatchyNet, PatchySAN, RoleNet
from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.results import markdown_table

from ..data import ROOT
from .common import percent, run

# A field this large holds any graph here whole.
WHOLE = {"k": 200, "width": 1}
MODELS = {
    "role": named_model("role"),
    "patchy": named_model("patchy"),
    "patchy, ordered ties": named_model("patchy", ties="ordered"),
    "patchy, ordered ties, no edge branch": named_model("patchy", edge_dim=None, ties="ordered"),
    "pscn, one field of k=200": named_model("pscn", **WHOLE),
    "gin": named_model("gin"),
}
COPIES = 4
SAME, DIFFERENT = 1e-11, 1e-7


def _read(file: str) -> list[Data]:
    return [from_networkx(graph) for graph in nx.read_graph6(ROOT / "expressivity" / file)]


def _copies(graph: Data) -> Batch:
    size, edges = graph.num_nodes, graph.edge_index
    return Batch.from_data_list(
        [
            Data(
                x=torch.ones(size, 1).double(),
                edge_index=torch.randperm(size)[edges[:, torch.randperm(edges.size(1))]],
            )
            for _ in range(COPIES)
        ]
    )


@torch.no_grad()
def _outputs(name: str, graphs: list[Data]) -> Tensor:
    """Those of an untrained network in float64, with shape [graph, renumbered copy, channel]."""
    torch.manual_seed(0)
    batches = map(_copies, graphs)
    if name == "gin":
        gin = GIN(1, 32, 3).double().eval()
        return torch.stack([global_add_pool(gin(b.x, b.edge_index), b.batch) for b in batches])
    if name == "role":
        model, transform = RoleNet(1, 32, 3, 32, skip=True), PatchySAN(24, roles=True)
    elif name.startswith("pscn"):
        model, transform = PSCN(1, 32, edge_dim=0, **WHOLE), PatchySAN(edges=True, **WHOLE)
    else:
        recipe = {key: value for key, value in MODELS[name].grid[0].items() if key != "l2"}
        model = PatchyNet(1, out_channels=32, **{"edge_dim": 0, **recipe})
        transform = PatchySAN(edges=True)
    model.double().eval()
    return torch.stack([model(b.x, b.edge_index, b.patches) for b in map(transform, batches)])


def _told_apart(first: Tensor, second: Tensor) -> bool:
    scale = max(first.abs().max(), second.abs().max())
    copies_agree = all((out - out[0]).abs().max() < SAME * scale for out in (first, second))
    return copies_agree and bool((first[0] - second[0]).abs().max() > DIFFERENT * scale)


if __name__ == "__main__":
    columns = {"model": list(MODELS)}
    for title, graphs, pairs in (
        ("SR25, of 105 pairs", _read("sr251256.g6"), list(combinations(range(15), 2))),
        (
            "BREC, of 400 pairs",
            _read("BREC/brec_400_pairs.g6"),
            [(i, i + 1) for i in range(0, 800, 2)],
        ),
    ):
        outputs = [_outputs(name, graphs) for name in MODELS]
        columns[title] = [
            str(sum(_told_apart(out[i], out[j]) for i, j in pairs)) for out in outputs
        ]

    circulants = _read("CSL/CSL.g6")
    for graph, label in zip(
        circulants, np.loadtxt(ROOT / "expressivity/CSL/graph_labels.txt", int), strict=True
    ):
        graph.y = torch.tensor([label])
    columns["CSL accuracy"] = [
        percent(scores)
        for scores in run("CSL", circulants.copy, MODELS, folds=5, epochs=20)["results"].values()
    ]
    print(markdown_table(columns))
