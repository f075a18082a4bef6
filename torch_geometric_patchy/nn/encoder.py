"""Features as layers take them, and an encoder for integer codes."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from ..arguments import check_flag, check_integer
from ..patches.checks import require
from ..patches.eager import is_eager
from ..patches.gather import widened
from ..pyg.attributes import as_matrix
from .ops import neighbor_sum, weight_of


def as_features(value: Tensor, name: str) -> Tensor:
    """A dense float matrix with a row per node or edge."""
    if not value.is_floating_point():
        raise ValueError(
            f"'{name}' has dtype {value.dtype}, and integers are codes, not amounts: embed "
            f"first, for example with 'CategoricalEncoder'. If they are amounts, call '.float()'."
        )
    if value.dim() > 2:
        raise ValueError(f"'{name}' must have one or two dimensions, got shape {list(value.shape)}")
    value = value if value.layout == torch.strided else value.to_dense()
    return value.unsqueeze(1) if value.dim() == 1 else value


def sized_features(x: Tensor, lin: Any, in_channels: int, copies: int = 1) -> tuple[Tensor, int]:
    """`as_features`, and `in_channels` even if it was -1. `lin` takes `copies` times as many."""
    x = as_features(x, "x")
    if in_channels < 0:
        lin(x.new_empty(0, copies * x.size(1)))  # A lazy `Linear` takes its size from a call.
        lin.in_channels = lin.weight.size(1)
        in_channels = lin.in_channels // copies
    if x.size(1) != in_channels:
        raise ValueError(f"This layer has in_channels={in_channels}, but 'x' has {x.size(1)}")
    return x, in_channels


def as_edge_features(edge_attr: Tensor | None, edge_dim: int | None) -> Tensor | None:
    """What a layer with this `edge_dim` reads of `edge_attr`. At 0 that is nothing, by request."""
    if edge_dim is None and edge_attr is not None:
        raise ValueError(
            "This layer has no 'edge_dim', so it would ignore 'edge_attr'. Set 'edge_dim' to the "
            "number of edge features, or leave out 'edge_attr'."
        )
    if not edge_dim:
        return None
    values = None if edge_attr is None else as_features(edge_attr, "edge_attr")
    if values is None or values.size(1) != edge_dim:
        found = "None" if values is None else f"{values.size(1)} columns"
        raise ValueError(
            f"This layer has edge_dim={edge_dim}, but 'edge_attr' is {found}. For edges without "
            f"features, use edge_dim=0."
        )
    return values


def encoded_size(encoder: torch.nn.Module | None) -> int | None:
    """How many features an encoder returns, if it says so."""
    return getattr(encoder, "out_channels", getattr(encoder, "embedding_dim", None))


def one_hot(codes: Tensor, counts: Sequence[int]) -> Tensor:
    """The columns one-hot and side by side. A code past its count has no 1."""
    categories = [torch.arange(count, device=codes.device) for count in counts]
    return torch.cat([codes[:, i, None] == each for i, each in enumerate(categories)], 1).float()


class CategoricalEncoder(torch.nn.Module):
    r"""Embeds each column of integer codes, such as atom or bond features, and sums the results.

    It also takes the codes as floats in the form of :meth:`one_hot`, which have gradients, and as
    PyG's :class:`~torch_geometric.explain.algorithm.GNNExplainer` masks them.

    Args:
        num_categories (int or list of int): The number of codes in each column.
        out_channels (int): Size of each output sample.
        allows_unknown (bool, optional): Whether a code past its column's number adds nothing,
            and is no error. (default: :obj:`False`)
        std (float, optional): The standard deviation of the output at first. (default: :obj:`0.3`)

    Example:
        >>> CategoricalEncoder([119, 4], 8)(torch.tensor([[5, 0], [7, 2], [0, 0]])).shape
        torch.Size([3, 8])
    """

    allows_unknown, std = False, 0.3  # What one has that was pickled whole in format 1.

    def __init__(
        self,
        num_categories: int | Sequence[int],
        out_channels: int,
        allows_unknown: bool = False,
        *,
        std: float = 0.3,
    ) -> None:
        super().__init__()
        counts = num_categories if isinstance(num_categories, Sequence) else [num_categories]
        check_integer("len(num_categories)", len(counts), 1)
        self.out_channels = check_integer("out_channels", out_channels, 1)
        self.allows_unknown = check_flag("allows_unknown", allows_unknown)
        self.std = std
        self.tables = torch.nn.ModuleList(
            torch.nn.Embedding(check_integer("num_categories", count, 1), out_channels)
            for count in counts
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for weight in self.parameters():
            torch.nn.init.normal_(weight, std=self.std / len(self.tables) ** 0.5)

    def _weights(self) -> list[Any]:
        return [weight_of(table) for table in self.tables]

    def one_hot(self, codes: Tensor) -> Tensor:
        """Floats that give the same output, with a column for each category."""
        return one_hot(as_matrix(codes), [weight.size(0) for weight in self._weights()])

    @torch.no_grad()
    def clear_all_but(self, codes: Tensor) -> None:
        """Make the categories that `codes` lack add nothing, where they would add their noise."""
        for weight, column in zip(self._weights(), as_matrix(codes).t(), strict=True):
            weight[torch.bincount(column, minlength=len(weight)) == 0] = 0

    def forward(self, codes: Tensor) -> Tensor:
        codes, mask = _unmasked(codes) if codes.is_floating_point() else (codes, None)
        codes, weights = codes.unsqueeze(1) if codes.dim() == 1 else codes, self._weights()
        counts, table = [weight.size(0) for weight in weights], torch.cat(weights)
        if codes.is_floating_point() and codes.shape[1:] == (table.size(0),):
            return codes.to(table.dtype) @ table
        if codes.is_floating_point() or codes.shape[1:] != (len(counts),):
            raise ValueError(
                f"Expected {len(counts)} columns of integer codes, or the {table.size(0)} columns "
                f"of 'one_hot(codes)', got {codes.dtype} of shape {list(codes.shape)}"
            )
        bounds = torch.tensor([counts, [0, *accumulate(counts[:-1])]], device="cpu")
        limit, first = bounds.to(codes.device, non_blocking=True)
        is_known = (codes >= 0) & (codes < limit)
        if not self.allows_unknown:
            require(
                is_known.all(), f"A code is negative, or past the numbers of categories, {counts}"
            )
        share = is_known.to(table.dtype) if mask is None else is_known * mask.to(table.dtype)
        rows = (codes + first) * is_known
        size, width = rows.shape
        node = torch.arange(size, device=rows.device).unsqueeze(1).expand(size, width)
        summed = neighbor_sum(
            widened(table), rows.flatten(), node.flatten(), widened(share).flatten(), size
        )
        return summed.to(table.dtype)


def _unmasked(values: Tensor) -> tuple[Tensor, Tensor | None]:
    """The factors of `codes * mask.sigmoid()`, which is what PyG's explainers give a model.

    The product alone would not do, since it is 0 for the code 0 under any mask.
    """
    product: Any = values.grad_fn if is_eager(values) else None
    if product is not None and product.name() == "MulBackward0":
        codes, mask = product._saved_self, product.next_functions[1][0]
        is_masked = codes is not None and mask is not None and mask.name() == "SigmoidBackward0"
        if is_masked and not codes.is_floating_point():
            return codes, mask._saved_result
    return values, None
