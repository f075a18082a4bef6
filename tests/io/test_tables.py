import gzip

import pandas as pd
import pytest
import sample_tables
import torch
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from torch_geometric.utils import from_smiles

from torch_geometric_patchy.io import read_dataset, read_molecules, read_nodes
from torch_geometric_patchy.io.molecules import featurize
from torch_geometric_patchy.io.tables import table_parts

CLEAN = (
    "smiles,logp,split\nCCO,-0.25,train\nc1ccccc1,2.125,train\nCN,,train\nCC,1.5,valid\nO,3,test\n"
)


def read(tmp_path, text, name="m.csv", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_molecules(tmp_path / name, **options)


@pytest.mark.filterwarnings("ignore:.*left out")
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", CLEAN),
        ("m.csv", CLEAN.replace(",", ";").replace(".", ",")),
        ("m.csv", "sep=;\n" + CLEAN.replace(",", ";")),
        ("m.tsv", CLEAN.replace(",", "\t")),
        ("m.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("m.csv", CLEAN.replace("smiles", "SMILES").replace("test", " Test")),
        ("m.csv", "\nMy assay, 2026\n\n" + CLEAN.replace("train\n", "train\n,,\n\n") + "\n"),
        ("m.csv", CLEAN.replace(",,", ",NA,").replace(",", ", ").replace("-", "\N{MINUS SIGN}")),
        ("m.csv", "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines()))),
        ("m.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, text):
    graphs = read(tmp_path, text, name)
    assert [(g.smiles, g.y.item()) for g in graphs] == [
        ("CCO", -0.25),
        ("c1ccccc1", 2.125),
        ("CC", 1.5),
        ("O", 3),
    ]
    assert [ids.tolist() for ids in graphs.split.values()] == [[0, 1], [2], [3]]
    assert (graphs.task, graphs.metric, graphs.schema["targets"]) == (
        "regression",
        "rmse",
        ["logp"],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("smiles", "mol"), "no column 'smiles'. Its columns are 'mol'"),
        (CLEAN.replace("logp", "smiles"), "2 columns named 'smiles'"),
        (CLEAN.replace("1.5", "<1.5"), "line 5, column 'logp': '<1.5' is not a number"),
        (CLEAN.replace("1.5", "inf"), "line 5.*not a number"),
        (CLEAN.replace("1.5", '"1,500"'), "line 5.*decimal mark"),
        ('smiles,a\nC,"1,500"\nCC,20\nCCC,30\n', "line 2.*thousands separator"),
        ("smiles;a\nC;1.500\nCC;20\nCCC;30\n", "line 2.*thousands separator"),
        (CLEAN.replace("1.5", "1,5"), "Expected 3 fields in line 5"),
        (CLEAN.replace("valid", "holdout"), "line 5, column 'split'"),
        ("smiles,name\nC,a\nCC,b\nCCC,c\n", "no column of numbers"),
        ("smiles,a\n", "no column of numbers"),
        ("source,target\n1,2\n", "needs a table of nodes"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*left out")
def test_what_is_unclear_is_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("bad", range(1, 6))
def test_an_extra_cell_is_noticed_wherever_a_part_begins(tmp_path, bad):
    rows = [["C", i, *["extra"] * (i == bad)] for i in range(1, 6)]
    with pytest.raises(ValueError, match="Expected 2 fields"):
        list(table_parts(sample_tables.write(tmp_path / "m.csv", ["smiles", "a"], rows), [], 2))


def test_bad_smiles_are_named_by_line_and_shift_nothing(tmp_path):
    text = 'smiles,note,a\nC,"two\nlines",1\nC1CC,,2\n\nCC,,3\n,x,4\nNO SMILES,,5\nCCC,,6\nCé,,7\n'
    with pytest.warns(UserWarning, match="4 rows whose SMILES cannot be parsed: lines 4, 7, 8, 10"):
        graphs = read(tmp_path, text)
    assert [(g.num_nodes, g.y.item(), g.line) for g in graphs] == [(1, 1, 2), (2, 3, 6), (3, 6, 9)]


def test_targets_and_tasks(tmp_path):
    text = "smiles,name,toxic,sweet,kind\nC,a,1,,acid\nCC,b,0,TRUE,base\nCCC,c,,false,acid\n"
    both = read(tmp_path, text)
    assert (both.task, both.schema["targets"]) == ("binary", ["toxic", "sweet"])
    assert torch.cat([g.y for g in both]).nan_to_num(9).tolist() == [[1, 9], [0, 1], [9, 0]]
    kinds = read(tmp_path, text, targets=["Kind"])
    assert (kinds.task, kinds.schema["classes"]) == ("classification", ["acid", "base"])
    assert [g.y.item() for g in kinds] == [0, 1, 0]


def test_the_scaffold_split_keeps_scaffolds_apart_in_any_order_of_rows(tmp_path):
    def parts(rows):
        graphs = read_molecules(sample_tables.write(tmp_path / "m.csv", ["smiles", "a", "b"], rows))
        return [{graphs[i].smiles for i in ids} for ids in graphs.split.values()]

    found = parts(sample_tables.molecule_rows())
    scaffolds = [set(map(MurckoScaffoldSmiles, part)) for part in found]
    assert sorted(map(len, found)) == [10, 10, 100]
    assert sum(map(len, scaffolds)) == len(set.union(*scaffolds)) == len(sample_tables.CORES)
    assert parts(sample_tables.molecule_rows()[::-1]) == found


def test_features_are_pygs(real_data):
    smiles = pd.read_csv(real_data / "molecules/lipophilicity.csv").smiles[:150].tolist()
    smiles += ["[Na+].[Cl-]", "F/C=C\\F", "[CH2]C", "C[C@H](N)C(=O)O", "[H]O[H]", "[2H]C", "C#N"]
    for ours, theirs in zip(featurize(smiles).graphs(), map(from_smiles, smiles), strict=True):
        assert all(ours[key].equal(theirs[key]) for key in ("x", "edge_index", "edge_attr"))


def test_odd_valences_and_charges_are_kept():
    complex_, ion = featurize(["C[AlH3](C)(C)C", "[U+9]"]).graphs()
    assert (complex_.num_nodes, ion.x[0, 3]) == (5, 12)


NODES = "id,size,kind,label,note\n007,1.5,a,oak,p\n7,,b,,q\nNA,2.5,a,elm,r\nx,9,b,oak,s\n"


def network(tmp_path, edges, nodes=NODES, **options):
    (tmp_path / "e.csv").write_text(edges)
    (tmp_path / "n.csv").write_text(nodes)
    return read_nodes(tmp_path / "e.csv", tmp_path / "n.csv", **options)


def test_a_graph_from_two_tables(tmp_path):
    edges = "Weight;Target;Source\n0,5;7;007\n0,5;007;7\n1;NA;7\n2;NA;7\n"
    (graph,) = found = network(tmp_path, edges)
    assert graph.node_names == ["007", "7", "NA", "x"]
    assert graph.edge_index.tolist() == [[0, 1, 1, 2], [1, 0, 2, 1]]
    assert graph.edge_weight.tolist() == [0.5, 0.5, 3, 3]
    assert graph.x.tolist() == [[1.5, 0, 1, 0], [2.5, 1, 0, 1], [2.5, 0, 1, 0], [9, 0, 0, 1]]
    assert (graph.y.tolist(), found.schema["classes"]) == ([1, -1, 0, 1], ["elm", "oak"])
    assert "not used: note" in found.notes
    assert network(tmp_path, edges, directed=True)[0].edge_index.tolist() == [[0, 1, 1], [1, 0, 2]]
    assert network(tmp_path, "a,b\n7,x\n", targets=["size"]).task == "regression"


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ("source,target\n7,x\n7,y\n", NODES, "e.csv, line 3, column 'target': 'y' is not a node"),
        ("7,x\n7,NA\n", NODES, "no header"),
        ("source,weight\n7,7\n", NODES, "no column 'target'"),
        ("source,target,weight\n7,x,\n", NODES, "line 2.*Each edge needs one"),
        ("source,target\n7,x\n", NODES + "x,1,a,oak,t\n", "line 6.*earlier node"),
        ("source,target\n7,x\n", NODES.replace("label", "tree"), "which column.*--target"),
    ],
)
def test_unclear_graphs_are_refused(tmp_path, edges, nodes, message):
    with pytest.raises(ValueError, match=message):
        network(tmp_path, edges, nodes)


def test_named_sets_have_their_official_splits_and_metrics(real_data):
    zinc = read_dataset("ZINC", real_data)
    assert (zinc.metric, [len(ids) for ids in zinc.split.values()]) == ("mae", [10_000, 1000, 1000])
    mines = read_dataset("Minesweeper", real_data / "heterophilous")
    assert (mines.metric, mines[0].train_mask.shape) == ("roc_auc", (10_000, 10))
