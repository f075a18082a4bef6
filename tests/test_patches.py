import copy

import networkx as nx
import pytest
import torch
import torch_geometric.transforms as T
from graphs import featured, from_edges, from_nx, renumber
from torch_geometric.data import Batch
from torch_geometric.datasets import TUDataset

from torch_geometric_patchy import (
    PatchySAN,
    check_patches,
    gather_patch_edges,
    gather_patches,
    patch_hops,
    patch_index,
    patch_mask,
)


def test_reading_a_batch_keeps_dummies_out_of_other_graphs():
    graphs = [
        from_edges([(0, 1)], 2, x=torch.tensor([7, 8])),
        from_edges([], 1, x=torch.tensor([9])),
    ]
    batch = Batch.from_data_list([PatchySAN(2, width=2)(graph) for graph in graphs])
    assert patch_index(batch.patches).tolist() == [[1, 0], [0, -1], [2, -1], [-1, -1]]
    assert patch_hops(batch.patches).tolist() == [[0, 1], [0, -1], [0, -1], [-1, -1]]
    assert patch_mask(batch.patches).equal(patch_index(batch.patches) >= 0)
    gathered = gather_patches(batch.x, batch.patches)
    assert gathered.dtype == torch.long
    assert gathered.tolist() == [[[8], [7]], [[7], [0]], [[9], [0]], [[0], [0]]]


def test_dummies_are_zero_even_beside_nan():
    data = PatchySAN(3)(from_edges([], 2, x=torch.full((2, 1), torch.nan)))
    assert gather_patches(data.x, data.patches)[:, 1:].eq(0).all()


def test_loops_and_parallel_edges_in_the_edge_tensor():
    data = PatchySAN(2, edges=True)(from_edges([(1, 0), (1, 0), (0, 0)], 2))

    def first_field(edge_attr):
        return gather_patch_edges(data.edge_index, data.patches, edge_attr)[0, :, :, 0].tolist()

    assert first_field(None) == [[1, 0], [1, 0]]
    assert first_field(torch.tensor([1.0, 2.0, 5.0])) == [[5, 0], [3, 0]]
    assert first_field(torch.tensor([2, 2, 5])) == [[5, 0], [2, 0]]
    with pytest.raises(ValueError, match="different integer codes"):
        first_field(torch.tensor([1, 2, 5]))


@pytest.mark.parametrize("size", range(1, 6))
@pytest.mark.filterwarnings("ignore:Sparse")
def test_pyg_does_not_mistake_fields_for_node_or_edge_attributes(size):
    data = PatchySAN(size, edges=True)(from_nx(nx.cycle_graph(size, nx.DiGraph)))
    for changed in (
        data.sort(False),
        T.ToUndirected()(data),
        T.ToSparseTensor()(data),
        data.subgraph(torch.arange(size).flip(0)),
    ):
        assert all(changed.patches[key].equal(value) for key, value in data.patches.items())


def test_check_patches_accepts_this_graph_and_no_other():
    data = PatchySAN()(featured(nx.path_graph(6)))
    check_patches(data)
    check_patches(data.sort(sort_by_row=False))
    check_patches(T.NormalizeFeatures()(data))

    mirrored_gaps = copy.copy(data)
    mirrored_gaps.edge_index = data.edge_index.clone()
    mirrored_gaps.edge_index[:, 0] = torch.tensor([4, 5])
    renumbered = renumber(data, 0)
    renumbered.patches = data.patches
    stale = [
        mirrored_gaps,
        renumbered,
        T.VirtualNode()(data),
        data.subgraph(torch.arange(4)),
        T.AddSelfLoops()(data),
    ]
    for changed in stale:
        with pytest.raises(ValueError, match="changed after the fields were made"):
            check_patches(changed)
        with pytest.raises(ValueError, match="changed after the fields were made"):
            check_patches(Batch.from_data_list([changed, changed]))
    with pytest.raises(ValueError, match="force_reload=True"):
        check_patches(featured(nx.path_graph(6)))
    with pytest.raises(ValueError, match="reordered"):
        check_patches(PatchySAN(edges=True)(data).sort(sort_by_row=False))


def test_check_patches_notices_columns_that_tudataset_strips(tu_root):
    root, transform = tu_root("Cuneiform"), PatchySAN(use_attributes=True)
    with pytest.raises(ValueError, match="use_node_attr=True"):
        check_patches(TUDataset(root, "Cuneiform", pre_transform=transform)[0])
    options = {"pre_transform": transform, "use_node_attr": True}
    with pytest.raises(ValueError, match="use_edge_attr=True"):
        check_patches(TUDataset(root, "Cuneiform", **options)[0])
    check_patches(TUDataset(root, "Cuneiform", use_edge_attr=True, **options)[0])


def test_a_newer_format_is_refused():
    patches = PatchySAN()(from_edges([], 1)).patches
    patches["graphs_v3"] = patches.pop("graphs_v2")
    with pytest.raises(ValueError, match="newer"):
        patch_index(patches)
