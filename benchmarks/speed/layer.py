"""The layer, forward and backward, and collation."""

import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader
from torch_geometric.nn import ChebConv, GCNConv

from torch_geometric_patchy import PatchyConv, PatchySAN
from torch_geometric_patchy.nn.edge_branch import EdgeBranch

from ..data import sample, tu
from .timing import seconds, show, threads

RECIPE = {"neighbors": True, "normalize": True, "root_weight": True, "dropout": 0.15}


def milliseconds(steps: dict[str, Callable[[], Tensor]], rounds: int = 8) -> dict[str, float]:
    """Median times. The steps take turns, so that a drifting machine treats them alike."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(rounds):
        for name, step in steps.items():
            for _ in range(4):
                start = time.perf_counter()
                out = step()
                out.backward(torch.ones_like(out))
                if out.is_cuda:
                    torch.cuda.synchronize()
                times[name].append(1e3 * (time.perf_counter() - start))
    return {name: float(np.median(values)) for name, values in times.items()}


def leaf(*shape: int, device: torch.device | None = None) -> Tensor:
    return torch.randn(shape, device=device, requires_grad=True)


def fresh(function: Callable[..., Tensor], *inputs: object) -> Tensor:
    """Call on inputs without gradients, so that no step pays for adding to old ones."""
    for value in inputs:
        if isinstance(value, Tensor):
            value.grad = None
    return function(*inputs)


def batch_of(name: str, count: int) -> Batch:
    return PatchySAN()(Batch.from_data_list(sample(name, count)))


def layer_times(batch: Batch, c: int, rounds: int = 8) -> dict[str, str]:
    """The layer and its peers with `c` channels, on the device of `batch`."""
    edges, device = batch.edge_index, batch.edge_index.device
    new = partial(leaf, device=device)
    x = new(batch.num_nodes, c)
    calls = {
        "PatchyConv": (PatchyConv(c, c).to(device), x, edges, batch.patches),
        "ordered ties": (PatchyConv(c, c, ties="ordered").to(device), x, edges, batch.patches),
        "as in compare": (PatchyConv(c, c, **RECIPE).to(device), x, edges, batch.patches),
        "bare product": (torch.mm, new(len(x), 10 * c), new(10 * c, c)),
        "GCNConv": (GCNConv(c, c).to(device), x, edges),
        "ChebConv(K=3)": (ChebConv(c, c, 3).to(device), x, edges),
    }
    times = milliseconds({key: partial(fresh, *call) for key, call in calls.items()}, rounds)
    return {key: f"{time:.2f}" for key, time in times.items()}


def layer() -> None:
    rows = []
    for name, widths in (("NCI1", (32, 64, 128)), ("COLLAB", (64,))):
        batch = batch_of(name, 128)
        for count in sorted({1, torch.get_num_threads()}):
            for c in widths:
                with threads(count):
                    cells = layer_times(batch, c, 8 if name == "NCI1" else 2)
                rows.append(
                    {"128 graphs of": name, "threads": str(count), "channels": str(c), **cells}
                )
    show("Milliseconds forward and backward", rows)


def _forced(conv: PatchyConv, sparse: bool, *inputs: object) -> Tensor:
    with patch.object(EdgeBranch, "_sparse_is_faster", return_value=sparse):
        return conv(*inputs)


def edge_branch() -> None:
    rows = []
    for name, k, edge_dim in (
        ("NCI1", 10, 1),
        ("NCI1", 10, 4),
        ("NCI1", 10, 32),
        ("NCI1", 30, 4),
        ("IMDB-BINARY", 10, 4),
        ("IMDB-BINARY", 10, 32),
    ):
        batch = PatchySAN(k, edges=True)(Batch.from_data_list(sample(name, 128)))
        conv = PatchyConv(32, 32, k, edge_dim)
        inputs = (
            leaf(batch.num_nodes, 32),
            batch.edge_index,
            batch.patches,
            leaf(batch.num_edges, edge_dim),
        )
        forms = {
            "dense": partial(_forced, conv, False),
            "sparse": partial(_forced, conv, True),
            "as chosen": conv,
            "ordered ties": PatchyConv(32, 32, k, edge_dim, ties="ordered"),
        }
        times = milliseconds({key: partial(fresh, form, *inputs) for key, form in forms.items()}, 2)
        rows.append(
            {
                "128 graphs of": name,
                "k": str(k),
                "edge_dim": str(edge_dim),
                **{key: f"{time:.1f}" for key, time in times.items()},
            }
        )
    show("The layer with its edge branch, 32 channels: milliseconds forward and backward", rows)


def collation() -> None:
    rows = []
    for name in ("NCI1", "PROTEINS", "IMDB-BINARY"):
        plain = tu(name)
        variants = {
            "default": {},
            "edges=True": {"edges": True},
            "k=24, roles=True": {"k": 24, "roles": True},
            "width=30, edges=True": {"width": 30, "edges": True},
        }
        datasets = {
            "plain": plain,
            **{
                key: PatchySAN(**options).transform_dataset(plain)
                for key, options in variants.items()
            },
        }
        loaders = {key: DataLoader(dataset, 128, shuffle=True) for key, dataset in datasets.items()}
        times = np.min(
            [[seconds(partial(list, loader), 1) for loader in loaders.values()] for _ in range(15)],
            axis=0,
        )
        extra = {
            key: f"{time / times[0] - 1:+.0%}"
            for key, time in zip(variants, times[1:], strict=True)
        }
        rows.append({"data set": name, "plain (ms)": f"{1e3 * times[0]:.0f}", **extra})
    show("An epoch through DataLoader, and what the fields add", rows)
