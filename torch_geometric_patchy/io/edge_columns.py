"""What the columns of a table of edges mean."""

import re

import torch
from torch import Tensor
from torch_geometric.utils import coalesce, to_undirected

from .tables import Table

_OF_NODE = r"[\W_]*(node)?[\W_]*(id|name)?"
END_TITLES = {
    "source": re.compile(f"(source|src|from|start|origin){_OF_NODE}", re.IGNORECASE),
    "target": re.compile(f"(target|tgt|dst|dest|destination|to|end){_OF_NODE}", re.IGNORECASE),
}
WEIGHT_TITLES = ("weight", "weights")


def named_ends(titles: list[str]) -> list[int | None]:
    """The columns whose titles say that they are the source and the target."""
    ends = []
    for name, pattern in END_TITLES.items():
        found = [i for i, title in enumerate(titles) if pattern.fullmatch(title.strip())]
        ends.append(min(found, key=lambda i: titles[i].strip().casefold() != name, default=None))
    return ends


def end_columns(table: Table, source: str | None = None, target: str | None = None) -> list[int]:
    """Those that are given, those that their titles name, or else the first two with a title."""
    given = [None if title is None else table.column(title) for title in (source, target)]
    ends = [
        named if chosen is None else chosen
        for chosen, named in zip(given, named_ends(table.header), strict=True)
    ]
    if ends == [None, None]:
        weight = table.find(*WEIGHT_TITLES)
        ends = [*(i for i in table.named_columns() if i != weight), None, None][:2]
    for name, end in zip(END_TITLES, ends, strict=True):
        if end is None:
            raise ValueError(f"{table.name} has no column {name!r}, only {table.header[:12]}")
    if ends[0] == ends[1]:
        raise ValueError(f"The source and the target must be two columns of {table.name}")
    return [end for end in ends if end is not None]


def simple_edges(
    edge_index: Tensor, weight: Tensor | None, num_nodes: int, directed: bool
) -> tuple[Tensor, Tensor | None]:
    """An edge that is listed again adds its weight. One that is listed both ways is one edge."""
    edge_index, weight = coalesce(edge_index.to(torch.long), weight, num_nodes, "sum")
    return (
        (edge_index, weight) if directed else to_undirected(edge_index, weight, num_nodes, "mean")
    )
