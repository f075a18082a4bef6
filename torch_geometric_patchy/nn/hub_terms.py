"""The options `neighbors` and `normalize` of `PatchyConv`, which serve hubs and dense graphs."""

from typing import NamedTuple

from torch import Tensor
from torch_geometric.utils import degree

from ..patches.format import Patches
from ..patches.gather import widened
from ..patches.ties import Ties, field_counts
from .ops import neighbor_sum


class Incoming(NamedTuple):
    """All edges, and as a column how many of them reach each node."""

    source: Tensor
    target: Tensor
    degree: Tensor


def read_incoming(edge_index: Tensor | None, x: Tensor, option: str) -> Incoming:
    if edge_index is None:
        raise ValueError(
            f"A layer with {option}=True needs 'edge_index', or a batch of "
            f"PatchyLoader(neighbors=True), but it is None"
        )
    source, target = edge_index.long()
    return Incoming(source, target, degree(target, x.size(0), widened(x[:0]).dtype).unsqueeze(1))


def neighbor_term(projected: Tensor, incoming: Incoming, as_in_gcn: bool) -> Tensor:
    (source, target, count), messages = incoming, widened(projected)
    if as_in_gcn:
        scale = (count + 1).rsqrt()
        messages = messages * scale
        total = neighbor_sum(messages, source, target) + messages
    else:
        scale, total = count.clamp(min=1).rsqrt(), neighbor_sum(messages, source, target)
    return (total * scale).to(projected.dtype)


def damp_common(x: Tensor, patches: Patches, index: Tensor, ties: Ties | None) -> Tensor:
    """Around a hub all fields hold the same few nodes, which would drown out the rest."""
    fields = field_counts(patches, index, ties, widened(x[:0]).dtype).unsqueeze(1)
    return x * (index.size(1) / fields.clamp(min=index.size(1))).to(x.dtype)
