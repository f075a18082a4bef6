"""Graphs for tests, and the check for invariance."""

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

from torch_geometric_patchy import gather_patch_edges, gather_patches, patch_index

NODE_KEYS = ("x", "z", "pos")
EDGE_KEYS = ("edge_attr", "edge_type", "edge_weight")
# Options of `PatchyConv` that between them reach each of its terms.
VARIANTS = [
    {},
    {"edge_dim": 2, "bias": False},
    {"edge_dim": 0, "neighbors": True},
    {"num_bases": 2},
    {"num_bases": 1, "attention": True},
    {"num_hops": 2},
    {"num_hops": 1, "attention": True},
    {"attention": True},
    {"normalize": True, "neighbors": True, "root_weight": True, "edge_dim": 2},
    {"normalize": True, "num_hops": 2, "attention": True},
    {"root_weight": True},
]


def from_edges(edges, num_nodes, **attributes):
    edge_index = torch.tensor(np.array(list(edges), dtype=np.int64).reshape(-1, 2)).t().contiguous()
    return Data(edge_index=edge_index, num_nodes=num_nodes, **attributes)


def from_nx(graph, **attributes):
    graph = nx.convert_node_labels_to_integers(graph)
    return from_edges(graph.to_directed().edges(), len(graph), **attributes)


def generator(seed):
    return torch.Generator().manual_seed(seed)


def featured(graph, channels=3, edge_dim=None, seed=0, dtype=torch.float32):
    data = from_nx(graph)
    data.x = torch.randn(data.num_nodes, channels, generator=generator(seed), dtype=dtype)
    if edge_dim is not None:
        data.edge_attr = torch.randn(
            data.num_edges, edge_dim, generator=generator(seed + 1), dtype=dtype
        )
    return data


def random_graph(seed):
    """A small attributed graph that is often directed, disconnected or symmetric.

    It is a random cover of a small multigraph: WL cannot tell the copies of a node apart, though a
    symmetry need not exchange them.
    """
    rng = np.random.default_rng(seed)
    base, copies = rng.integers(1, 8), rng.choice([1, 1, 2, 3, 4, 6])
    directed, cyclic = rng.random(2) < 0.5
    edges, codes = [], []
    for u, v in rng.integers(base, size=(rng.integers(0, 2 * base + 2), 2)):
        code = rng.integers(2)
        matching = (
            np.roll(np.arange(copies), rng.integers(copies)) if cyclic else rng.permutation(copies)
        )
        pairs = list(enumerate(matching)) if rng.random() < 0.85 else np.ndindex(copies, copies)
        for i, j in pairs:
            edge = (u * copies + i, v * copies + j)
            edges += [edge] if directed else [edge, edge[::-1]]
            codes += [code] if directed else [code, code]
    data = from_edges(edges, int(base * copies))
    colors = np.repeat(rng.integers(2, size=base), copies)
    if rng.random() < 0.3:
        colors[rng.integers(len(colors))] = 2
    data.x = torch.tensor(colors).float().view(-1, 1)
    if rng.random() < 0.6:
        data.edge_attr = torch.tensor(codes).float().view(-1, 1) + 0.1
        if codes and rng.random() < 0.3:
            data.edge_attr[rng.integers(len(codes))] = 7.3
    return data


def renumber(data, seed):
    """The same graph with other node numbers and another order of edges."""
    old_of_new = torch.randperm(data.num_nodes, generator=generator(seed))
    edge_order = torch.randperm(data.num_edges, generator=generator(seed + 1))
    out = Data(
        edge_index=old_of_new.argsort()[data.edge_index[:, edge_order]], num_nodes=data.num_nodes
    )
    for keys, order in ((NODE_KEYS, old_of_new), (EDGE_KEYS, edge_order)):
        out.update({key: data[key].index_select(0, order) for key in keys if key in data})
    return out


def inputs(data, model=None):
    """The arguments of `model`, which gets `edge_attr` only if a part of it has an `edge_dim`."""
    dims = [0] if model is None else [getattr(part, "edge_dim", None) for part in model.modules()]
    edge_attr = data.edge_attr if any(dim is not None for dim in dims) else None
    return data.x, data.edge_index, data._store.get("patches"), edge_attr


def index_of(transform, data):
    return patch_index(transform(data).patches).tolist()


def field_bits(data):
    """For each field, the bytes of all its node and edge tensors."""
    tensors = [patch_index(data.patches) >= 0, gather_patch_edges(data.edge_index, data.patches)]
    tensors += [gather_patches(data[key], data.patches) for key in NODE_KEYS if key in data]
    tensors += [
        gather_patch_edges(data.edge_index, data.patches, data[key])
        for key in EDGE_KEYS
        if key in data
    ]
    rows = torch.cat([tensor.flatten(1).view(torch.uint8) for tensor in tensors], dim=1)
    return [row.tobytes() for row in rows.numpy()]


def is_invariant(transform, data, trials=2):
    """With a width the tensors must be equal bit for bit; without, up to the order of fields."""
    arrange = sorted if transform.width is None else list
    expected = arrange(field_bits(transform(data)))
    return all(
        arrange(field_bits(transform(renumber(data, seed)))) == expected for seed in range(trials)
    )
