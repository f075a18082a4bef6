"""Judge labelings without targets, as in Theorem 2 of the PATCHY-SAN paper."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from scipy import sparse
from torch_geometric.data import Batch, Data

from ..arguments import check_choice, check_integer
from ..fields.assembly.neighborhoods import Neighborhoods, induce
from ..fields.field_scope import normalize, rank_subgraphs
from ..fields.runtime.arrays import Int64s
from ..fields.settings import SCOPES
from ..patches.format import patch_hops, patch_index, unpack
from ..pyg.attributes import Attributes, read_graphs
from ..pyg.structure import read_structure
from ..training.seeding import seeded
from ..transform import PatchySAN
from ..transform.custom_labeling import Labeling, subgraph_labeling
from .results import markdown_table


def random_labeling(data: Data) -> torch.Tensor:
    """A labeling that knows nothing, for others to beat."""
    return torch.rand(data.num_nodes)


def compare_labelings(
    dataset: Data | Iterable[Data],
    labelings: Sequence[str] | Mapping[str, str | Labeling],
    k: int = 10,
    *,
    num_pairs: int = 10_000,
    seed: int = 0,
    scope: str = "graph",
    direction: str = "in",
) -> dict[str, dict[str, float]]:
    """Estimate how far apart each labeling puts two random neighborhoods. Lower is better.

    The distance is the number of entries in which two normalized `k` x `k` adjacency matrices
    differ. Roots are drawn evenly from all nodes, and their neighborhoods are cut to `k` nodes at
    random. Every labeling orders those same nodes.

    Args:
        dataset: A graph, a PyG dataset or a list of graphs.
        labelings: Names of labelings, "random" among them, or a dict from names to labelings.
        k: The field size.
        num_pairs: How many pairs of roots to draw.
        seed: Decides the roots, and torch's random numbers in a labeling.
        scope: As in `PatchySAN`.
        direction: As in `PatchySAN`.

    Returns:
        For each name, the "mean" distance and its standard error, "stderr".
    """
    if not isinstance(labelings, Mapping):
        names = [labelings] if isinstance(labelings, str) else labelings
        labelings = {getattr(name, "__name__", name): name for name in names}
        if len(labelings) < len(names):
            raise ValueError(
                "Two labelings have the same name. Pass a dict from names to labelings."
            )
    neutral = PatchySAN(k, labeling=random_labeling, direction=direction)
    check_choice("scope", scope, SCOPES)
    transforms = {
        name: neutral if labeling == "random" else neutral.replace(labeling=labeling)
        for name, labeling in labelings.items()
    }
    batch, roots = _sample_roots(dataset, 2 * check_integer("num_pairs", num_pairs, 2), seed)
    with seeded(seed):
        # A labeling that made its own cut could win by choosing nodes with few edges.
        patches = neutral(batch).patches
    index, hops = (
        read(patches)[roots].int().numpy(force=True) for read in (patch_index, patch_hops)
    )
    real = index >= 0
    sets = Neighborhoods(np.cumsum([0, *real.sum(1)]), index[real], hops[real])
    distances = {}
    for name, transform in transforms.items():
        with seeded(seed + 1, unpack(patches).slots.device):
            matrices = _normalized_matrices(batch, sets, transform, scope)
        hamming = (matrices[:num_pairs] != matrices[num_pairs:]).getnnz(axis=1)
        stderr = hamming.std(ddof=1) / np.sqrt(num_pairs)
        distances[name] = {"mean": float(hamming.mean()), "stderr": float(stderr)}
    return distances


def _sample_roots(dataset: Data | Iterable[Data], count: int, seed: int) -> tuple[Batch, Int64s]:
    """Nodes drawn evenly from all graphs, and a batch of just the graphs that have one."""
    graphs = [dataset] if isinstance(dataset, Data) else list(dataset)
    node_ptr = np.cumsum([0, *(read_structure(graph).node_ptr[-1] for graph in graphs)])
    if node_ptr[-1] == 0:
        raise ValueError("The data set has no nodes")
    roots = np.random.default_rng(seed).integers(node_ptr[-1], size=count)
    graph_of_root = np.searchsorted(node_ptr, roots, side="right") - 1
    used, used_of_root = np.unique(graph_of_root, return_inverse=True)
    sizes = np.diff(node_ptr)[used]
    in_batch = (np.cumsum(sizes) - sizes)[used_of_root] + roots - node_ptr[graph_of_root]
    return Batch.from_data_list([graphs[i] for i in used]), in_batch


def _normalized_matrices(
    batch: Batch, sets: Neighborhoods, transform: PatchySAN, scope: str
) -> sparse.csr_matrix:
    """Each neighborhood's adjacency matrix in the slot order of `transform`, as one row."""
    union = read_graphs(batch, read_structure(batch), Attributes()).as_one_graph()
    subgraphs, edges = induce(union, sets)
    labeling, settings, k = transform.labeling, transform.settings(), transform.k
    if scope == "graph":
        ranks = transform.label_ranks(batch).int().numpy(force=True)[sets.nodes]
    else:
        label = subgraph_labeling(labeling, batch) if callable(labeling) else None
        ranks = rank_subgraphs(subgraphs, edges, sets, settings, label)
    slots, joined = normalize(subgraphs, sets, ranks, settings), subgraphs.as_one_graph()
    entries = sets.owners()[joined.source], slots[joined.source] * k + slots[joined.target]
    return sparse.csr_matrix((np.ones(len(edges), bool), entries), (subgraphs.num_graphs, k * k))


def format_labelings(distances: Mapping[str, Mapping[str, float]]) -> str:
    """The result of `compare_labelings` as a Markdown table, best first."""
    names = sorted(distances, key=lambda name: distances[name]["mean"])
    columns = {"labeling": names}
    columns["mean distance"] = [f"{distances[name]['mean']:.2f}" for name in names]
    columns["standard error"] = [f"{distances[name]['stderr']:.2f}" for name in names]
    return markdown_table(columns)
