"""`PatchySAN`: a `Data` in, the same `Data` with receptive fields out."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import cloudpickle
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data, InMemoryDataset
from torch_geometric.transforms import BaseTransform
from tqdm.auto import tqdm

from ..arguments import check_choice, check_flag, check_integer, check_optional_integer
from ..fields.builder import (
    MAX_K,
    MAX_SLOTS,
    Extras,
    Fields,
    build_fields,
    build_in_chunks,
    check_size,
    join_fields,
)
from ..fields.graph_scope import label_and_assemble
from ..fields.labeling.names import LABELINGS
from ..fields.selection import EVERY_NODE
from ..fields.settings import FOLLOW, SCOPES, Settings
from ..patches.format import UNUSED, Patches, pack, slices_of
from ..patches.tie_breakers import widths_hash
from ..pyg.attributes import Attributes, read_graphs
from ..pyg.datasets import as_in_memory, stored_bounds
from ..pyg.internals import add_batch_bounds, attributes, bounds_of, storage_of
from ..pyg.structure import Structure, read_stored_structure, read_structure, split_batch
from .custom_labeling import Labeling, describe, score_graphs, subgraph_labeling


class PatchySAN(BaseTransform):
    r"""The receptive fields of `"Learning Convolutional Neural Networks for Graphs"
    <https://arxiv.org/abs/1605.05273>`_, stored as :obj:`data.patches` for :class:`PatchyConv`.

    A field lists a root and its nearest nodes by hop and then by label. Renumbering the nodes or
    shuffling the edges does not change the tensors that the fields give. Apply this transform
    after any that changes the graph.

    Args:
        k (int, optional): The number of slots in a field. (default: :obj:`10`)
        width (int, optional): The number of fields per graph, taken in label order and filled up
            with empty fields. :obj:`None` gives one field per node, in node order, so that layers
            stack. (default: :obj:`None`)
        stride (int, optional): With a :obj:`width`, the step between roots in label order.
            (default: :obj:`1`)
        labeling (str or callable, optional): :obj:`"wl"`, :obj:`"degree"`, :obj:`"betweenness"`,
            :obj:`"closeness"`, :obj:`"pagerank"`, :obj:`"eigenvector"`, :obj:`"core"`, or a
            function from a graph to one score per node. High scores come first.
            (default: :obj:`"wl"`)
        edges (bool, optional): Whether to record the edges inside each field, as the edge branch
            needs. (default: :obj:`False`)
        direction (str, optional): :obj:`"in"` collects the nodes whose messages would reach the
            root, :obj:`"out"` those that its messages would reach, and :obj:`"both"` either. Labels
            follow the same direction. (default: :obj:`"in"`)
        scope (str, optional): :obj:`"graph"` labels each graph once. :obj:`"field"` labels each
            neighborhood, cuts it to :obj:`k` nodes and labels it again. (default: :obj:`"graph"`)
        use_attributes (bool, optional): Whether :obj:`x` and :obj:`z` are part of the label.
            (default: :obj:`False`)
        node_attrs (list of str, optional): The node attributes that break ties.
            (default: those present of :obj:`x`, :obj:`z` and :obj:`pos`)
        edge_attrs (list of str, optional): The edge attributes that break ties.
            (default: those present of :obj:`edge_attr`, :obj:`edge_type` and :obj:`edge_weight`)
        wl_iterations (int, optional): Stop :obj:`"wl"` after this many rounds.
            (default: when it is stable)
        exact (bool, optional): If :obj:`False`, the ties that only a search of the whole graph
            could break go by node number, which gives up invariance on such graphs.
            (default: :obj:`True`)
        roles (bool, optional): Whether to store the roles that :class:`RoleConv` would otherwise
            find in each pass. They depend on :obj:`k` and the edges alone. (default: :obj:`False`)

    Example:
        >>> import torch
        >>> from torch_geometric.data import Data
        >>> from torch_geometric_patchy import PatchySAN, patch_index
        >>> path = Data(edge_index=torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), num_nodes=3)
        >>> patch_index(PatchySAN(k=4)(path).patches)
        tensor([[ 0,  1,  2, -1],
                [ 1,  0,  2, -1],
                [ 2,  1,  0, -1]])
    """

    def __init__(
        self,
        k: int = 10,
        width: int | None = None,
        stride: int = 1,
        labeling: str | Labeling = "wl",
        edges: bool = False,
        direction: str = "in",
        scope: str = "graph",
        use_attributes: bool = False,
        node_attrs: Sequence[str] | None = None,
        edge_attrs: Sequence[str] | None = None,
        *,
        wl_iterations: int | None = None,
        exact: bool = True,
        roles: bool = False,
    ) -> None:
        self.k = check_integer("k", k, 1, MAX_K)
        self.width = check_optional_integer("width", width, 1, MAX_SLOTS)
        self.stride = check_integer("stride", stride, 1, MAX_SLOTS)
        if not callable(labeling):
            check_choice("labeling", labeling, LABELINGS, also="a callable")
        self.labeling = labeling
        self.edges = check_flag("edges", edges)
        self.direction = check_choice("direction", direction, FOLLOW)
        self.scope = check_choice("scope", scope, SCOPES)
        self.use_attributes = check_flag("use_attributes", use_attributes)
        self.node_attrs = _check_attribute_names("node_attrs", node_attrs)
        self.edge_attrs = _check_attribute_names("edge_attrs", edge_attrs)
        self.wl_iterations = check_optional_integer("wl_iterations", wl_iterations, 0, MAX_SLOTS)
        self.exact = check_flag("exact", exact)
        self.roles = check_flag("roles", roles)
        if width is None and stride != 1:
            raise ValueError("'stride' needs a 'width': with width=None every node is a root")
        if wl_iterations is not None and labeling != "wl":
            raise ValueError(f"'wl_iterations' needs labeling='wl', got {labeling!r}")
        self._load_kernels()

    def _load_kernels(self) -> None:
        """Compile now, so that loader workers inherit the kernels or find them on disk."""
        structure = read_structure(Data(num_nodes=1))
        graphs = read_graphs(Data(), structure, Attributes())
        settings = Settings(width=EVERY_NODE, labeling="wl", scope=self.scope)
        pack(structure, build_fields(graphs, settings, Extras(self.edges, self.roles)))

    def replace(self, **changes: Any) -> "PatchySAN":
        """A transform like this one, with some arguments changed."""
        return PatchySAN(**{**vars(self), **changes})

    def label_ranks(self, data: Data) -> Tensor:
        """For each node, how many nodes of its graph have a higher label."""
        structure = read_structure(data)
        graphs = read_graphs(data, structure, self._attributes())
        if callable(self.labeling):
            each = split_batch(data, structure)
            graphs = graphs.with_scores(score_graphs(self.labeling, each))
        ranks = label_and_assemble(graphs, self.settings().for_labels()).ranks
        return torch.from_numpy(ranks).to(structure.device, torch.long)

    def settings(self) -> Settings:
        """The arguments that shape fields, as the array code takes them."""
        name = None if callable(self.labeling) else self.labeling
        return Settings(
            self.k,
            EVERY_NODE if self.width is None else self.width,
            self.stride,
            name,
            self.direction,
            self.scope,
            self.wl_iterations,
            self.exact,
        )

    def _attributes(self) -> Attributes:
        return Attributes(self.node_attrs, self.edge_attrs, self.use_attributes)

    def forward(self, data: Data) -> Data:
        structure = read_structure(data)
        data["patches"] = patches = self._patches(
            data, structure, partial(split_batch, data, structure)
        )
        if isinstance(data, Batch):
            add_batch_bounds(data, "patches", slices_of(patches))
        return data

    def transform_dataset(self, dataset: Iterable[Data], progress: bool = True) -> InMemoryDataset:
        """Transform a whole dataset at once, on `torch.get_num_threads()` threads.

        Args:
            dataset: A PyG dataset, which is not changed, or any sequence of graphs. Its own
                `transform` runs once, before this one.
            progress: Whether to show a progress bar if the work takes more than half a second.

        Returns:
            An in-memory dataset of the same graphs with their fields.
        """
        result = as_in_memory(dataset)
        if len(result) == 0:
            return result
        storage = storage_of(result)
        with tqdm(total=result.len(), unit="graph", delay=0.5, disable=not progress) as bar:
            bounds = stored_bounds(result)
            if bounds is None:
                graphs = []
                for data in result:
                    graphs.append(self(data))
                    bar.update()
                return as_in_memory(graphs)
            source = copy.copy(result)
            structure = read_stored_structure(storage, *bounds)
            storage.patches = self._patches(
                storage, structure, lambda: [source.get(i) for i in range(source.len())], bar.update
            )
        bounds_of(result)["patches"] = slices_of(storage.patches)
        return result

    def _patches(
        self,
        data: Data,
        structure: Structure,
        split: Callable[[], Sequence[Data]],
        advance: Callable[[int], object] = lambda count: None,
    ) -> Patches:
        """`data` holds the attributes of all graphs in `structure`, and `split` lists them."""
        labeling, settings = self.labeling, self.settings()
        num_graphs = len(structure.node_ptr) - 1
        num_nodes, extras = int(structure.node_ptr[-1]), Extras(self.edges, self.roles)
        num_fields = num_nodes if self.width is None else self.width * num_graphs
        # Roles have a field for each node, whatever the width.
        check_size(
            max(num_fields, self.roles * num_nodes), num_nodes, len(structure.source), self.k
        )
        graphs = read_graphs(data, structure, self._attributes())
        if callable(labeling):
            parts: list[Fields] = []
            for i, graph in enumerate(split()):
                scores = score_graphs(labeling, [graph])
                label = subgraph_labeling(labeling, graph) if self.scope == "field" else None
                parts.append(build_fields(graphs.part(i, i + 1), settings, extras, scores, label))
                advance(1)
            fields = join_fields(parts)
        elif num_graphs == 1:
            fields = build_fields(graphs, settings, extras)
        else:
            fields = build_in_chunks(graphs, settings, extras, torch.get_num_threads(), advance)
        features = data.num_node_features if self.use_attributes else UNUSED
        widths = widths_hash(attributes(data), self._attributes().tie_breakers(data))
        return pack(structure, fields, settings.width, features, widths)

    def __getstate__(self) -> dict[str, Any]:
        # Plain pickle cannot send a lambda to a spawned loader worker.
        return {**vars(self), "labeling": cloudpickle.dumps(self.labeling)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(
            {"roles": False, **state}, labeling=cloudpickle.loads(state["labeling"])
        )

    def __repr__(self) -> str:
        shown = {name: repr(value) for name, value in vars(self).items()}
        if not self.roles:
            # PyG compares this text with the one that a processed dataset was stored with.
            del shown["roles"]
        if callable(self.labeling):
            shown["labeling"] = describe(self.labeling)
        return f"{type(self).__name__}({', '.join(f'{n}={v}' for n, v in shown.items())})"


def _check_attribute_names(name: str, value: Sequence[str] | None) -> list[str] | None:
    if value is None:
        return None
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, Sequence) or not all(isinstance(key, str) for key in names):
        raise TypeError(f"'{name}' must be None or a list of attribute names, got {value!r}")
    for key in names:
        if key == "y" or key.endswith("_mask"):
            raise ValueError(f"'{name}' must not name '{key}': the slot order would leak it")
    return list(names)
