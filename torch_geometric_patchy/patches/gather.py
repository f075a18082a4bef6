"""The node tensor and the edge tensor of the fields."""

import torch
from torch import Tensor
from torch_geometric.typing import Adj
from torch_geometric.utils import scatter

from ..pyg.attributes import as_matrix
from .checks import check_edge_order, check_edges, check_nodes, require
from .format import Patches, check_format, link_edges, link_entries, padded_index, unpack


def widened(x: Tensor) -> Tensor:
    """`x` in a dtype fit for long sums. One in bfloat16 stops growing after 256 equal terms."""
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x


def sum_rows(values: Tensor, ids: Tensor, size: int) -> Tensor:
    """`index_add` would export as an operation whose threads race in onnxruntime."""
    return scatter(values, ids.long(), 0, size)


def select_rows(x: Tensor, ids: Tensor) -> Tensor:
    """A row's gradient is a sum over all its copies, and a hub is in thousands of fields."""
    return (widened(x) if x.requires_grad else x).index_select(0, ids).to(x.dtype)


def select_slots(x: Tensor, index: Tensor) -> Tensor:
    """Look up a `padded_index` in the rows of `x`."""
    padded = torch.cat([x.new_zeros(1, *x.shape[1:]), x])
    return select_rows(padded, index.flatten()).view(*index.shape, *x.shape[1:])


def gather_patches(x: Tensor, patches: Patches) -> Tensor:
    """The node tensor: the rows of `x` in slot order, with zeros for dummies.

    Args:
        x: Node features of any dtype, with shape `[num_nodes, C]`, or `[num_nodes]` for `C = 1`.
        patches: The fields, `data.patches`.

    Returns:
        A tensor of shape `[fields, k, C]` with the dtype of `x`.
    """
    check_nodes(x, check_format(patches))
    x = x.to_dense()
    return select_slots(x.unsqueeze(1) if x.dim() == 1 else x, padded_index(patches))


def gather_patch_edges(
    edge_index: Adj | None, patches: Patches, edge_attr: Tensor | None = None
) -> Tensor:
    """The edge tensor: entry `[f, i, j]` is the edge from slot `i` to slot `j` of field `f`.

    Self-loops are on the diagonal. The float attributes of parallel edges add up. Their integer
    attributes are codes, and must be equal.

    Args:
        edge_index: The edges that the fields were made from, or None to skip that check.
        patches: Fields made with `edges=True`.
        edge_attr: Edge features of shape `[num_edges, C_e]`, or `[num_edges]` for `C_e = 1`.

    Returns:
        A tensor of shape `[fields, k, k, C_e]`. Without `edge_attr` it has one float channel that
        is 1 where there is an edge.
    """
    edge_index = check_edges(edge_index, check_format(patches))
    entry = link_entries(patches)
    num_fields, k = unpack(patches).slots.shape
    if edge_attr is None:
        present = torch.zeros(num_fields * k * k, device=entry.device).index_fill_(0, entry, 1)
        return present.view(num_fields, k, k, 1)
    check_edge_order(edge_index, patches, edge_attr.size(0))
    values = select_rows(as_matrix(edge_attr), link_edges(patches))
    out = values.new_zeros(num_fields * k * k, values.size(1))
    if values.is_floating_point() or values.is_complex():
        out = out.index_add_(0, entry, values)
    else:
        out = out.index_copy_(0, entry, values)
        require(
            (out[entry] == values).all(),
            "Parallel edges have different integer codes in 'edge_attr', and a sum of codes would "
            "be another code. Embed them first, or remove the parallel edges.",
        )
    return out.view(num_fields, k, k, values.size(1))
