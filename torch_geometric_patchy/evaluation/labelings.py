"""Judge labelings without targets, as in Theorem 2 of the PATCHY-SAN paper."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from scipy import sparse
from torch_geometric.data import Data

from ..arguments import check_integer
from ..custom_labeling import Labeling
from ..inputs import read_structure
from ..patches import link_entries
from ..transform import PatchySAN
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
    differ. Roots are drawn evenly from all nodes, and are the same for every labeling.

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
    transforms = {
        name: PatchySAN(
            k,
            labeling=random_labeling if labeling == "random" else labeling,
            edges=True,
            scope=scope,
            direction=direction,
        )
        for name, labeling in labelings.items()
    }
    check_integer("num_pairs", num_pairs, 2)
    graphs = [dataset] if isinstance(dataset, Data) else list(dataset)
    node_ptr = np.cumsum([0, *(read_structure(graph).node_ptr[-1] for graph in graphs)])
    if node_ptr[-1] == 0:
        raise ValueError("The data set has no nodes")
    roots = np.random.default_rng(seed).integers(node_ptr[-1], size=2 * num_pairs)
    graph_of_root = np.searchsorted(node_ptr, roots, side="right") - 1
    used, used_of_root = np.unique(graph_of_root, return_inverse=True)
    sizes = np.diff(node_ptr)[used]
    fields = (np.cumsum(sizes) - sizes)[used_of_root] + roots - node_ptr[graph_of_root]

    distances = {}
    for name, transform in transforms.items():
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            patches = transform.transform_dataset([graphs[i] for i in used], False)._data.patches
        field, pair = np.divmod(link_entries(patches).numpy(force=True), k * k)
        entries = (np.ones(len(field), bool), (field, pair))
        matrices = sparse.csr_matrix(entries, shape=(sizes.sum(), k * k))
        hamming = (matrices[fields[:num_pairs]] != matrices[fields[num_pairs:]]).getnnz(axis=1)
        stderr = hamming.std(ddof=1) / np.sqrt(num_pairs)
        distances[name] = {"mean": float(hamming.mean()), "stderr": float(stderr)}
    return distances


def format_labelings(distances: Mapping[str, Mapping[str, float]]) -> str:
    """The result of `compare_labelings` as a Markdown table, best first."""
    names = sorted(distances, key=lambda name: distances[name]["mean"])
    columns = {"labeling": names}
    columns["mean distance"] = [f"{distances[name]['mean']:.2f}" for name in names]
    columns["standard error"] = [f"{distances[name]['stderr']:.2f}" for name in names]
    return markdown_table(columns)
