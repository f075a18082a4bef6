"""Features as layers take them, and an encoder for integer codes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..arguments import check_integer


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


def check_in_channels(in_channels: int, x: Tensor) -> None:
    if x.size(1) != in_channels:
        raise ValueError(f"This layer has in_channels={in_channels}, but 'x' has {x.size(1)}")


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


class CategoricalEncoder(torch.nn.Module):
    r"""Embeds each column of integer codes, such as atom or bond features, and sums the results.

    Args:
        num_categories (int or list of int): The number of codes in each column.
        out_channels (int): Size of each output sample.

    Example:
        >>> CategoricalEncoder([119, 4], 8)(torch.tensor([[5, 0], [7, 2], [0, 0]])).shape
        torch.Size([3, 8])
    """

    def __init__(self, num_categories: int | Sequence[int], out_channels: int) -> None:
        super().__init__()
        counts = num_categories if isinstance(num_categories, Sequence) else [num_categories]
        check_integer("len(num_categories)", len(counts), 1)
        self.out_channels = check_integer("out_channels", out_channels, 1)
        self.tables = torch.nn.ModuleList(
            torch.nn.Embedding(check_integer("num_categories", count, 1), out_channels)
            for count in counts
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for weight in self.parameters():
            torch.nn.init.normal_(weight, std=0.3 / len(self.tables) ** 0.5)

    def forward(self, codes: Tensor) -> Tensor:
        codes = codes.unsqueeze(1) if codes.dim() == 1 else codes
        if codes.is_floating_point() or codes.shape[1:] != (len(self.tables),):
            raise ValueError(
                f"Expected {len(self.tables)} columns of integer codes, got {codes.dtype} of shape "
                f"{list(codes.shape)}"
            )
        embedded = [table(codes[:, column].long()) for column, table in enumerate(self.tables)]
        return sum(embedded[1:], embedded[0])
