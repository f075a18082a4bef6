"""What the fixtures in `fixtures/format_N` were made from.

`python tests/stored.py FOLDER` writes the fixtures of a new format. Those of a released format are
never written again. The slot orders and the results have not changed since format 1, so only its
folder keeps them.
"""

import json
import sys
from pathlib import Path

import networkx as nx
import torch
from graphs import featured, from_edges, from_nx, renumber
from sample_tables import molecule_rows
from torch_geometric.data import Batch, InMemoryDataset
from torch_geometric.utils import from_smiles

from torch_geometric_patchy import PSCN, PatchyNet, PatchySAN, RoleNet, compare, fit, patch_index
from torch_geometric_patchy.choices import LABELINGS
from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.evaluation.datasets import generated_dataset

TRANSFORMS = {
    "stack": {"k": 4, "edges": True},
    "pscn": {"k": 4, "edges": True, "width": 3, "stride": 2},
    "role": {"k": 6, "roles": True},
}
PREDICTORS = [("role", "nodes"), *((name, "molecules") for name in ("role", "patchy", "gine-rwse"))]
FIELD_OPTIONS = [
    *({"labeling": name} for name in LABELINGS),
    {"scope": "field"},
    {"direction": "both"},
]


def new_model(name):
    if name == "pscn":
        return PSCN(2, 2, 3, 4, edge_dim=1).eval()
    if name == "role":
        return RoleNet(2, 4, 2, 2, 6, edge_dim=1).eval()
    return PatchyNet(2, 4, 2, 2, 4, edge_dim=1, neighbors=True, attention=True, num_bases=2).eval()


def outputs(model, dataset):
    batch = Batch.from_data_list(list(dataset))
    return model(batch.x, batch.edge_index, batch.patches, batch.edge_attr).detach()


def fields_of(size, edges, variants=FIELD_OPTIONS):
    """Six fields for each variant of the transform."""
    graph = from_edges(edges, size)
    transforms = (PatchySAN(8, 6, max(1, size // 6), **options) for options in variants)
    return [patch_index(transform(graph).patches).tolist() for transform in transforms]


def fields_of_a_large_tree():
    size = 2**16 - 1
    edges = [(v * 7919 % size, (v - 1) // 2 * 7919 % size) for v in range(1, size)]
    return fields_of(size, edges + [edge[::-1] for edge in edges], [{}])


def predictor_inputs(name):
    if name == "nodes":
        return featured(nx.karate_club_graph(), 2, 1).update({"y": torch.arange(34) % 3 * 5})
    graphs = [from_smiles(row[0]) for row in molecule_rows()[::6]]
    return [graph.update({"y": torch.tensor([i / 7 + 40])}) for i, graph in enumerate(graphs)]


def write_predictors(folder):
    outputs = {}
    for name, data in PREDICTORS:
        model = named_model(
            name, hidden_channels=4, num_layers=2, **({"k": 3} if name == "patchy" else {})
        )
        predictor = fit(predictor_inputs(data), model, epochs=1, progress=False)
        predictor.save(folder / f"{name}_{data}_predictor.pt")
        outputs[name, data] = predictor.predict(predictor_inputs(data))
    torch.save(outputs, folder / "predictor_outputs.pt")


def write(folder):
    folder.mkdir(parents=True)
    torch.manual_seed(0)
    shapes = nx.bull_graph(), nx.path_graph(2), nx.cycle_graph(6), nx.wheel_graph(8)
    graphs = [featured(graph, 2, 1) for graph in (*shapes, nx.gn_graph(9, seed=0))]
    for name, options in TRANSFORMS.items():
        dataset, model = list(map(PatchySAN(**options), graphs)), new_model(name)
        InMemoryDataset.save(dataset, str(folder / f"{name}_dataset.pt"))
        torch.save(
            {"weights": model.state_dict(), "outputs": outputs(model, dataset)},
            folder / f"{name}_checkpoint.pt",
        )

    write_predictors(folder)

    symmetric = {
        "tree, which dissolves": nx.balanced_tree(2, 3),
        "petersen, by nauty": nx.petersen_graph(),
        "frucht, by nauty": nx.frucht_graph(),
        "tournament, by nauty": nx.paley_graph(7),
        "grid, by one mark": nx.grid_2d_graph(10, 10),
        "crown, by complement": nx.complement(
            nx.cartesian_product(nx.complete_graph(33), nx.path_graph(2))
        ),
        "torus, by BLISS": nx.grid_2d_graph(9, 9, periodic=True),
        "cubic with leaves, by short cycles": nx.corona_product(
            nx.random_regular_graph(3, 66, seed=0), nx.empty_graph(1)
        ),
    }
    lines = []
    for name, graph in symmetric.items():
        edges = renumber(from_nx(graph), 0).edge_index.t().tolist()
        record = {
            "name": name,
            "size": len(graph),
            "edges": edges,
            "fields": fields_of(len(graph), edges),
        }
        lines.append(json.dumps(record, separators=(",", ":")))
    (folder / "fields.jsonl").write_text("\n".join(lines) + "\n")
    (folder / "large_tree.json").write_text(json.dumps(fields_of_a_large_tree()) + "\n")
    results = compare(generated_dataset(20), ["patchy", "mlp"], folds=2, epochs=1, jobs=1)
    (folder / "results.json").write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
