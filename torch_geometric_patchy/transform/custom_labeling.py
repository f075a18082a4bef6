"""Labelings that users write: calling them, and naming them in a `repr`."""

import functools
import hashlib
import re
from collections.abc import Callable, Sequence
from types import CodeType

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy
from torch_geometric.data import Data

from ..fields.field_scope import SubgraphLabeling
from ..fields.graphs import GraphSet
from ..fields.runtime.arrays import Int32s
from ..pyg.attributes import edge_tensors, node_tensors, tensor_rows

Labeling = Callable[[Data], Tensor]


def score_graphs(labeling: Labeling, graphs: Sequence[Data]) -> Int32s:
    return tensor_rows(torch.cat([_score(labeling, graph) for graph in graphs]))


def _score(labeling: Labeling, graph: Data) -> Tensor:
    size = graph.num_nodes
    if not size:
        return torch.empty(0, dtype=torch.bool)
    scores = torch.as_tensor(labeling(graph.__copy__())).detach().cpu()
    if scores.shape not in ((size,), (size, 1)):
        raise ValueError(
            f"The labeling must return one score for each of the {size} nodes, got shape "
            f"{list(scores.shape)}"
        )
    if scores.is_complex() or scores.isnan().any():
        raise ValueError("The labeling returned NaN or complex scores, which cannot be ranked")
    # Adding zero turns -0.0 into 0.0, so that the two tie.
    return scores.reshape(size) + 0.0 if scores.is_floating_point() else scores.reshape(size)


def subgraph_labeling(labeling: Labeling, data: Data) -> SubgraphLabeling:
    """Show `labeling` each subgraph of one graph, with the attributes of its nodes and edges."""
    of_nodes, of_edges = node_tensors(data), edge_tensors(data)
    device = next(
        (value.device for value in data.to_dict().values() if isinstance(value, Tensor)), None
    )

    def label(subgraphs: GraphSet, nodes: Int32s, edges: Int32s) -> Int32s:
        edge_index = torch.as_tensor(np.stack([subgraphs.source, subgraphs.target]), device=device)
        node_ids, edge_ids = (torch.as_tensor(ids, device=device).long() for ids in (nodes, edges))
        sizes, edge_counts = (
            np.diff(subgraphs.node_ptr).tolist(),
            np.diff(subgraphs.edge_ptr).tolist(),
        )
        parts = []
        for n_id, e_id, local_edges in zip(
            node_ids.split(sizes),
            edge_ids.split(edge_counts),
            edge_index.split(edge_counts, 1),
            strict=True,
        ):
            part = Data(edge_index=local_edges, num_nodes=len(n_id), n_id=n_id)
            part.update({key: value.index_select(0, n_id) for key, value in of_nodes.items()})
            part.update({key: value.index_select(0, e_id) for key, value in of_edges.items()})
            parts.append(part)
        return score_graphs(labeling, parts)

    return label


def describe(labeling: Labeling) -> str:
    """A name that is the same in every process and changes with the code.

    PyG compares a transform's `repr` to notice a stale cache, and blanks out angle brackets.
    """
    name = re.sub(r"[<>]", "", getattr(labeling, "__name__", type(labeling).__name__))
    return f"{name}#{_code_digest(labeling)}"


def _code_digest(function: object) -> str:
    """A digest of a callable's code and of the values that it carries, but not of its globals."""
    return hashlib.sha256(_spell(function, depth=6).encode()).hexdigest()[:8]


def _spell(value: object, depth: int) -> str:
    parts: Sequence[object]
    if isinstance(value, np.ndarray) or (isinstance(value, Tensor) and not is_lazy(value)):
        # As one column, which is never replaced by ranks. Its words are those of one row.
        words = tensor_rows(torch.as_tensor(value).to_dense().reshape(-1, 1))
        return hashlib.sha256(words.tobytes()).hexdigest()
    if isinstance(value, set | frozenset):
        parts = sorted(map(repr, value))
    elif isinstance(value, tuple | list):
        parts = value
    elif isinstance(value, dict):
        parts = list(value.items())
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_consts, value.co_names]
    elif isinstance(value, functools.partial):
        parts = [value.func, value.args, value.keywords]
    elif isinstance(value, type):
        parts = [value.__qualname__, *(v for v in vars(value).values() if hasattr(v, "__code__"))]
    elif hasattr(value, "__code__"):
        carried = [getattr(value, n, None) for n in ("__defaults__", "__kwdefaults__", "__self__")]
        cells = getattr(value, "__closure__", None) or ()
        parts = [value.__code__, *carried, *(cell.cell_contents for cell in cells)]
    elif callable(value) and hasattr(value, "__dict__"):
        hidden = ("_modules", "_parameters", "_buffers")
        parts = [
            type(value),
            *(v for name, v in vars(value).items() if name[0] != "_" or name in hidden),
        ]
    else:
        return re.sub(r" at 0x\w+", "", repr(value))
    return f"({','.join(_spell(part, depth - 1) for part in parts)})" if depth else ""
