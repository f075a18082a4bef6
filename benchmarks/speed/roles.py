"""`RoleConv` beside `GCNConv`, and what storing roles costs the transform."""

from functools import partial

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCNConv

from torch_geometric_patchy import PatchySAN, RoleConv
from torch_geometric_patchy.patches.roles import forget_roles

from ..data import cora, heterophilous, network, sample, zinc
from .layer import fresh, leaf, milliseconds
from .memory import in_new_process, peak_megabytes
from .timing import seconds, show, threads

K = 24


def _batch(name: str) -> Batch:
    return Batch.from_data_list(list(zinc("val")[:128]) if name == "ZINC" else sample(name, 128))


def _on_new_edges(conv: RoleConv, x: Tensor, edge_index: Tensor) -> Tensor:
    forget_roles()
    return conv(x, edge_index)


def role_times(graph: Data, x: Tensor, out_channels: int, rounds: int = 12) -> dict[str, str]:
    """The layer in its three situations, each with its ratio to `GCNConv`."""
    edges, patches = graph.edge_index, PatchySAN(K, roles=True)(graph).patches
    conv, gcn = (layer(x.size(1), out_channels).to(x.device) for layer in (RoleConv, GCNConv))
    calls = {
        "GCNConv": (gcn, x, edges),
        "stored roles": (conv, x, edges, patches),
        "new edges": (_on_new_edges, conv, x, edges),
        "edges seen before": (conv, x, edges),
    }
    times = milliseconds({key: partial(fresh, *call) for key, call in calls.items()}, rounds)
    peer = times.pop("GCNConv")
    ratios = {key: f"{time:.2f} ({time / peer:.2f}x)" for key, time in times.items()}
    return {"GCNConv": f"{peer:.2f}", **ratios}


def role_layer() -> None:
    cases = [(f"128 of {name}", _batch(name), c, c) for name in ("ZINC", "NCI1") for c in (64, 128)]
    cases += [("128 of PROTEINS", _batch("PROTEINS"), 64, 64), ("Cora", cora(), 1433, 16)]
    cases += [("128 of COLLAB", _batch("COLLAB"), 64, 64)]
    cases += [("Tolokers", heterophilous("Tolokers"), 64, 64)]
    rows = []
    for name, graph, in_channels, out_channels in cases:
        # Cora's words are the input of a first layer, which needs no gradient.
        x = graph.x if name == "Cora" else leaf(graph.num_nodes, in_channels)
        for count in sorted({1, torch.get_num_threads()}):
            with threads(count):
                cells = role_times(graph, x, out_channels, 12 if graph.num_edges < 1e5 else 2)
            channels = f"{in_channels} to {out_channels}"
            rows.append({"input": name, "channels": channels, "threads": str(count), **cells})
    show("RoleConv: milliseconds forward and backward", rows)


def _peak_memory(layer: type, size: int, degree: int) -> float:
    conv, x = layer(64, 64), leaf(size, 64)
    pairs = torch.randint(size, (2, size * degree // 2), generator=torch.Generator().manual_seed(0))
    edges = torch.cat([pairs, pairs.flip(0)], 1)
    conv(x[:2], edges[:, :1] % 2).sum().backward()  # Loads the kernels.
    x.grad = None
    return peak_megabytes(lambda: conv(x, edges).sum().backward())


def role_memory() -> None:
    rows = [
        {
            "mean degree": str(degree),
            **{
                layer.__name__: f"{in_new_process(_peak_memory, layer, 1_000_000, degree):,.0f}"
                for layer in (GCNConv, RoleConv)
            },
        }
        for degree in (2, 6)
    ]
    show("Peak megabytes forward and backward on 1M random nodes with 64 channels", rows)


def role_transform() -> None:
    inputs = {f"128 of {name}": _batch(name) for name in ("ZINC", "PROTEINS", "COLLAB")}
    inputs.update({name: network(name) for name in ("email-Enron", "road-usroads")})
    rows = []
    for name, graph in inputs.items():
        row = {"input": name}
        for k in (10, K):
            with threads(1):
                plain, with_roles = (
                    seconds(partial(PatchySAN(k, roles=roles), graph), 9) for roles in (False, True)
                )
            row[f"k={k}"] = f"{with_roles / plain:.2f}x"
        rows.append(row)
    show("The transform's time with roles=True, over that without", rows)
