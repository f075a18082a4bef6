"""Inputs that are odd, large or numerically delicate give the right fields, or a refusal."""

import os
import subprocess
import sys
import threading
import tracemalloc

import igraph
import networkx as nx
import numpy as np
import pytest
import torch
from graphs import featured, from_edges, from_nx, inputs, renumber
from torch.nn.utils import prune, spectral_norm
from torch_geometric.data import Data
from torch_geometric.datasets import TUDataset
from torch_geometric.transforms import RandomLinkSplit

from torch_geometric_patchy import (
    PatchyConv,
    PatchyLoader,
    PatchySAN,
    RoleConv,
    check_patches,
    gather_patch_edges,
    patch_index,
)
from torch_geometric_patchy.fields import builder
from torch_geometric_patchy.fields.labeling import centrality, perron
from torch_geometric_patchy.fields.runtime import rows
from torch_geometric_patchy.fields.solver import pieces
from torch_geometric_patchy.nn import CategoricalEncoder
from torch_geometric_patchy.patches import checks, depth, eager


def by_degree(data):
    return torch.bincount(data.edge_index[1], minlength=data.num_nodes)


def from_matrix(matrix):
    return Data(edge_index=torch.from_numpy(np.stack(matrix.nonzero())), num_nodes=len(matrix))


@pytest.mark.parametrize("labeling", ["wl", by_degree])
def test_a_tu_dataset_whose_last_graphs_have_no_edges(tmp_path, labeling):
    (raw := tmp_path / "T/raw").mkdir(parents=True)
    files = {"A": "1,2 2,1 3,4 4,3 4,5 5,4", "graph_indicator": "1 1 2 2 2 3 3 4"}
    files |= {"graph_labels": "0 1 0 1", "node_labels": "0 1 0 1 0 1 0 1"}
    for name, lines in files.items():
        (raw / f"T_{name}.txt").write_text(lines.replace(" ", "\n") + "\n")
    dataset, transform = TUDataset(tmp_path, "T"), PatchySAN(3, labeling=labeling)
    for found, graph in zip(transform.transform_dataset(dataset), dataset, strict=True):
        assert patch_index(found.patches).equal(patch_index(transform(graph).patches))


def test_slices_that_do_not_fit_reach_no_kernel():
    dataset = PatchySAN().transform_dataset([from_nx(nx.path_graph(3))] * 3)
    dataset.slices["edge_index"] = torch.tensor([0, 4, 8, 99])
    with pytest.raises(ValueError, match="'slices' do not fit"):
        PatchySAN().transform_dataset(dataset)


def test_a_subset_is_not_refused_for_a_graph_that_it_excludes():
    graphs = [from_nx(nx.path_graph(size), name=str(size)) for size in range(2, 8)]
    dataset = PatchySAN().transform_dataset(graphs)
    del dataset._data.patches, dataset.slices["patches"]
    dataset._data.edge_index[0, 0] = 99
    found = PatchySAN().transform_dataset(dataset[[5, 1, 2, 4]])
    assert [(graph.name, graph.num_nodes) for graph in found] == [(str(n), n) for n in (7, 3, 4, 6)]
    assert patch_index(found[0].patches).equal(patch_index(PatchySAN()(graphs[5]).patches))


@pytest.mark.parametrize(("clique", "bar"), [(50, 11), (30, 11), (30, 4), (60, 300), (5, 3)])
def test_the_halves_of_a_barbell_tie_by_eigenvector(clique, bar):
    data, transform = from_nx(nx.barbell_graph(clique, bar)), PatchySAN(labeling="eigenvector")
    found = set()
    for _ in range(5):
        centrality._remembered.cache_clear()
        ranks = transform.label_ranks(data).tolist()
        assert ranks == ranks[::-1]
        assert ranks[clique - 1] == 0 < ranks[0] == 2 < ranks[clique] < ranks[clique + 1]
        found.add(tuple(ranks))
    assert len(found) == 1


@pytest.mark.parametrize("length", [60, 200])
def test_tiny_eigenvector_scores_are_not_noise(length):
    """Two like cliques, one with a longer tail, give eigenvalues that differ by under a percent."""
    graph = nx.barbell_graph(4, length)
    nx.add_path(graph, [0, "a", "b"])
    graph.add_edge(length + 7, "c")
    edges = from_nx(graph).edge_index.numpy()
    scores = perron.perron_vector(len(graph), edges.T)
    sums = np.bincount(edges[1], scores[edges[0]])
    np.testing.assert_allclose(sums, scores.max() * scores, rtol=1e-6, atol=1e-24)
    assert scores.min() < 1e-18


def test_labeled_pairs_are_no_edge_attributes():
    graph = featured(nx.gnm_random_graph(30, 80, seed=0), 2, 1)
    train, _, _ = RandomLinkSplit(is_undirected=True)(graph)
    assert len(train.edge_label) == train.num_edges
    data = PatchySAN(4, edges=True, labeling=by_degree, scope="field")(train)
    conv = PatchyConv(2, 3, 4, edge_dim=1)
    expected = conv(*inputs(data))
    for layout in (torch.Tensor.to_dense, torch.Tensor.to_sparse_csr, torch.Tensor.to_sparse_csc):
        data.x = layout(data.x.to_dense())
        parts = [
            conv(*inputs(part))[: part.batch_size] for part in PatchyLoader(data, 1, batch_size=7)
        ]
        torch.testing.assert_close(torch.cat(parts), expected)


@pytest.mark.parametrize("key", ["x", "edge_attr", "charge"])
def test_check_patches_notices_a_tie_breaker_of_another_width(key):
    graph = featured(nx.cycle_graph(6), 3, 2).update({"charge": torch.rand(6, 2)})
    data = PatchySAN(width=4, node_attrs=["x", "charge"])(graph)
    data.pos, data.x = torch.rand(6, 2), data.x.double()
    check_patches(data)
    for changed in (data[key][:, :1], None):
        data[key] = changed
        with pytest.raises(ValueError, match="broke the ties"):
            check_patches(data)
    check_patches(data, tie_breakers=False)


def test_bliss_runs_where_ctrl_c_is_heard(monkeypatch):
    search, threads = igraph.Graph.canonical_permutation, set()

    def watched(graph, **options):
        threads.add(threading.current_thread())
        return search(graph, **options)

    monkeypatch.setattr(igraph.Graph, "canonical_permutation", watched)
    monkeypatch.setattr(builder, "_MIN_WORK_PER_TASK", 20)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    graphs = [from_nx(nx.grid_2d_graph(n, n, periodic=n % 2)) for n in range(9, 17)]
    found = PatchySAN().transform_dataset(graphs)
    assert threads == {threading.current_thread()}
    for data, graph in zip(found, graphs, strict=True):
        assert patch_index(data.patches).equal(patch_index(PatchySAN()(graph).patches))


def crown():
    side, number = np.divmod(np.arange(1000), 500)
    return (side[:, None] != side) & (number[:, None] != number)


def latin_square():
    """A random one of order 25: two rows trade a cycle of their entries, again and again."""
    rng, square = np.random.default_rng(0), (np.arange(25)[:, None] + np.arange(25)) % 25
    for _ in range(200):
        square = square.T.copy() if rng.random() < 0.5 else np.argsort(square, 1)
        (a, b), cycle = rng.choice(25, 2, replace=False), [rng.integers(25)]
        while (column := np.argmax(square[a] == square[b, cycle[-1]])) != cycle[0]:
            cycle.append(column)
        square[a, cycle], square[b, cycle] = square[b, cycle], square[a, cycle]
    keys = np.stack([*np.divmod(np.arange(25 * 25), 25), square.ravel()])
    return (keys[:, :, None] == keys[:, None]).sum(0) == 1


@pytest.mark.parametrize("matrix", [crown, latin_square])
def test_graphs_that_are_hard_for_bliss_never_reach_it_whole(matrix, monkeypatch):
    searched, search = [], pieces.search
    monkeypatch.setattr(pieces, "search", lambda *piece: searched.append(piece) or search(*piece))
    transform, data = PatchySAN(30, 5, 7, edges=True), from_matrix(matrix())
    first, second = (
        gather_patch_edges(None, transform(graph).patches) for graph in (data, renumber(data, 1))
    )
    assert first.equal(second)
    assert all(len(set(cells.tolist())) > 10 for cells, _ in searched)


def test_a_dense_graph_is_refused_for_scope_field():
    upper = np.triu(np.random.default_rng(0).random((1500, 1500)) < 0.5, 1)
    with pytest.raises(ValueError, match="dense graph's neighborhoods"):
        PatchySAN(scope="field")(from_matrix(upper | upper.T))


@pytest.mark.parametrize("dtype", [torch.float64, torch.int64, torch.bool])
def test_wide_and_sparse_features_break_ties_as_narrow_ones_do(dtype, monkeypatch):
    x = ((torch.rand(60, 70) < 0.02) * torch.randint(-2, 3, (60, 70))).to(dtype)
    star, transform = from_nx(nx.star_graph(59)), PatchySAN(60)
    expected = patch_index(transform(star.update({"x": x})).patches)
    monkeypatch.setattr(rows, "_MAX_COPIED", 0)
    for form in (x, x.to_sparse()):
        assert patch_index(transform(star.update({"x": form})).patches).equal(expected)


def test_wide_features_are_not_copied_whole():
    full_row = torch.stack([torch.zeros(10_000, dtype=torch.long), torch.arange(10_000)])
    sparse = torch.sparse_coo_tensor(full_row, torch.ones(10_000), (20_000, 10_000))
    transform = PatchySAN(2)
    for x in (sparse, torch.rand(3000, 3000, dtype=torch.float64)):
        tracemalloc.start()
        transform(from_edges([(0, 1)], len(x), x=x))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 20e6


def test_numba_may_be_disabled_and_its_cache_may_be_cut(tmp_path):
    program = (
        "import numpy as np; from torch_geometric_patchy.patches.format import new_header as h;"
        "a = np.array([0, 1]); assert h(a, a, a, a, 7, 0)[0, 2] == 7"
    )
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    files = list(tmp_path.rglob("*.nb?"))
    sizes = [file.stat().st_size for file in files]
    for file in files:
        file.write_bytes(file.read_bytes()[:40])
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert len(files) == 2
    assert [file.stat().st_size for file in files] == pytest.approx(sizes, rel=0.05)


def test_without_torchs_private_functions_the_plain_path_runs(monkeypatch):
    data = PatchySAN(4, edges=True, roles=True)(featured(nx.petersen_graph(), 2, 1))
    layers = PatchyConv(2, 3, 4, 1, neighbors=True), RoleConv(2, 3, 4, 1)
    expected = [layer(*inputs(data)) for layer in layers]
    monkeypatch.delattr(torch._C._functorch, "is_legacy_batchedtensor")
    assert not eager._torch_has("_assert_async", "_C._functorch.is_legacy_batchedtensor")
    monkeypatch.setattr(eager, "_CAN_TELL", False)
    monkeypatch.setattr(checks, "HAS_ASSERT_ASYNC", False)
    monkeypatch.setattr(depth, "HAS_SUBCLASS_TOOLS", False)
    (part,) = PatchyLoader(data, 1, batch_size=10)
    for graph in (data, part):
        torch.testing.assert_close([layer(*inputs(graph)) for layer in layers], expected)


@pytest.mark.parametrize("wrap", [spectral_norm, lambda m: prune.l1_unstructured(m, "weight", 0.2)])
@pytest.mark.parametrize("options", [{}, {"num_bases": 2}])
def test_weights_that_a_hook_computes_train(wrap, options):
    data = PatchySAN(4, edges=True)(featured(nx.petersen_graph(), 2, 1))
    conv, encoder = PatchyConv(2, 3, 4, 1, **options), CategoricalEncoder(3, 2)
    parts = [wrap(part) for part in (conv.lin, conv.edge_branch.lin, encoder.tables[0])]
    optimizer = torch.optim.SGD([part.weight_orig for part in parts], 0.1)
    losses = []
    for _ in range(20):
        optimizer.zero_grad()
        out = conv(encoder(torch.arange(10) % 3), *inputs(data)[1:])
        (loss := (out - 1).square().mean()).backward()
        optimizer.step()
        losses.append(loss.item())
    assert all(part.weight_orig.grad.any() for part in parts)
    assert losses[-1] < 0.7 * losses[0]
