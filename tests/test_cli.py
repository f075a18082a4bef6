import csv
import json
import subprocess
import sys
import time

import psutil
import pytest
import sample_tables

from torch_geometric_patchy import load
from torch_geometric_patchy.cli import main

COMMAND = [sys.executable, "-m", "torch_geometric_patchy"]


def patchy(words, *more):
    return main([*words.split(), *map(str, more)])


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_help_does_not_import_torch():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "compare", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--splits" in done.stdout
    assert "| torch\n" not in done.stderr
    assert "numpy" not in done.stderr


def test_compare_offline(tmp_path, capsys):
    assert patchy("compare --folds 2 --epochs 1 --jobs 1 --json out/r.json --plot p.svg") == 0
    out = capsys.readouterr().out
    results = json.loads((tmp_path / "out/r.json").read_text())["results"]
    assert "The data is generated" in out
    assert list(results) == ["role", "pscn", "patchy", "gcn", "cheb", "gin", "mlp"]
    assert all(
        f"{100 * scores['mean']:.1f} ± {100 * scores['std']:.1f}" in out
        for scores in results.values()
    )
    assert "one fold" in (tmp_path / "p.svg").read_text()
    assert not list((tmp_path / "cache").rglob("*.json"))


def test_compare_on_real_data_with_fixed_splits(tu_root, real_data, tmp_path):
    splits = real_data / "splits/PROTEINS.json"
    options = ["--root", tu_root("PROTEINS"), "--splits", splits]
    assert patchy("compare PROTEINS --models wl-svm --jobs 1 --json r.json", *options) == 0
    scores = json.loads((tmp_path / "r.json").read_text())["results"]["wl-svm"]
    assert len(scores["folds"]) == 10
    assert scores["mean"] > 0.72  # The larger class has 0.60.


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_run_leaves_no_worker_and_loses_no_finished_fold(tmp_path):
    arguments = ["compare", "--models", "gcn", "--folds", "8", "--epochs", "8", "--json", "r.json"]
    process = subprocess.Popen(
        [*COMMAND, *arguments, "--jobs", "2"], start_new_session=True, stderr=subprocess.DEVNULL
    )
    deadline = time.monotonic() + 200
    while not list(tmp_path.glob("cache/*/*.json")):
        assert process.poll() is None
        time.sleep(0.01)
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    while alive := [child for child in family if is_running(child)]:
        assert time.monotonic() < deadline, f"{alive} outlived their parent"
        time.sleep(0.05)
    finished = [json.loads(file.read_text())["test"] for file in tmp_path.glob("cache/*/*.json")]
    assert not (tmp_path / "r.json").exists()
    assert main([*arguments, "--jobs", "1"]) == 0
    results = json.loads((tmp_path / "r.json").read_text())
    assert results["reused_runs"] == len(finished)
    assert set(finished) <= set(results["results"]["gcn"]["folds"])


def test_a_failed_download_or_a_bad_folder_is_one_line(tmp_path, capsys, monkeypatch):
    def offline(dataset):
        raise ConnectionError("no route")

    monkeypatch.setattr("torch_geometric.datasets.TUDataset.download", offline)
    (tmp_path / "data/BAD/raw").mkdir(parents=True)
    for name in ("A", "graph_indicator"):
        (tmp_path / f"data/BAD/raw/BAD_{name}.txt").write_text("not numbers\n")
    for arguments, cause in [
        ("compare MUTAG", "could not download 'MUTAG'"),
        ("labelings BAD", "Cannot read the data set"),
        ("compare --splits missing.json", "missing.json"),
        ("compare -k 0", "'k' must be"),
        ("compare --device abacus", "abacus"),
        ("draw missing.txt --node 1 --out a.png", "missing.txt"),
    ]:
        assert patchy(arguments) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line


@pytest.mark.parametrize("arguments", ["--plot a.txt", "--json .", "--models resnet"])
def test_bad_options_are_refused_before_any_work(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["compare", *arguments.split()])


def test_labelings(tu_root, capsys):
    assert main(["labelings", "MUTAG", "--root", tu_root("MUTAG")]) == 0
    rows = capsys.readouterr().out.splitlines()[-8:]
    means = [float(row.split("|")[2]) for row in rows]
    assert means == sorted(means)
    assert any("betweenness" in row for row in rows)


def test_pictures(real_data, tu_root, tmp_path):
    books = str(real_data / "graphs/polbooks.gml")
    assert main(["draw", books, "--node", "Plan of Attack", "--out", "field.svg"]) == 0
    assert "Bushwhacked" in (tmp_path / "field.svg").read_text()
    assert main(["motifs", books, "--out", "motifs.png"]) == 0
    assert main(["filters", "MUTAG", "--root", tu_root("MUTAG"), "--out", "filters.png"]) == 0
    assert all(
        (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        for name in ("motifs", "filters")
    )


def rows_of(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def test_from_a_table_of_molecules_to_an_explained_prediction(tmp_path, capsys):
    sample_tables.write_molecules(tmp_path / "train.csv")
    assert patchy("fit train.csv --out m.pt --epochs 25") == 0
    assert "validation RMSE" in capsys.readouterr().out
    assert not list((tmp_path / "cache").rglob("*.pt"))
    new = [("OCC(O)c1ccccc1", "=1+1"), ("C1CC", "-0,5"), ("CCC1CCCC1", "@home"), ("", "x")]
    sample_tables.write(tmp_path / "new.csv", ["SMILES", "+note"], new, ";")
    assert patchy("predict m.pt new.csv --out out.csv") == 0
    assert "2 rows whose SMILES cannot be parsed: lines 3, 5" in capsys.readouterr().err
    rows = rows_of(tmp_path / "out.csv")
    assert [row["SMILES"] for row in rows] == [smiles for smiles, _ in new]
    assert [row["'+note"] for row in rows] == ["'=1+1", "-0,5", "'@home", "x"]
    predicted = [row["predicted_oxygen"] and float(row["predicted_oxygen"]) for row in rows]
    two_oxygens, none = load("m.pt").predict([new[0][0], new[2][0]]).flatten().tolist()
    assert predicted == [
        pytest.approx(two_oxygens, abs=1e-4),
        "",
        pytest.approx(none, abs=1e-4),
        "",
    ]
    assert two_oxygens > 1 > 0.25 > none
    for data in ("OCC(O)c1ccccc1", "new.csv --row 0"):
        assert patchy(f"explain m.pt {data} --out why.svg") == 0
        assert f"oxygen = {predicted[0]:.3g}" in (tmp_path / "why.svg").read_text()
    for arguments, cause in [
        ("predict m.pt out.csv --out again.csv", "'predicted_oxygen' already"),
        ("predict m.pt new.csv --out m.pt", "also an input"),
        ("predict train.csv new.csv --out again.csv", "not a file that a predictor saved"),
        ("fit train.csv --out train.csv", "also an input"),
        ("fit missing.csv --out m.pt", "missing.csv"),
        ("fit train.csv --target mass --out m.pt", "no column 'mass'"),
        ("explain m.pt C1CC --out why.svg", "neither a file nor a SMILES"),
    ]:
        assert patchy(arguments) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "again.csv").exists()


def test_a_task_on_nodes_from_two_tables(tmp_path):
    sample_tables.write_network(tmp_path)
    assert patchy("fit edges.csv --nodes nodes.csv --out m.pt") == 0
    assert patchy("predict m.pt edges.csv --nodes nodes.csv --out out.csv") == 0
    rows = rows_of(tmp_path / "out.csv")
    assert [row["name"] for row in rows] == [f"n{v}" for v in range(120)]
    blank = [(v, row) for v, row in enumerate(rows) if not row["label"]]
    assert sum(row["predicted_label"] == ["oak", "elm"][v // 60] for v, row in blank) >= 37
    assert all(float(row[f"probability_{row['predicted_label']}"]) >= 0.5 for row in rows)
    assert patchy("explain m.pt edges.csv --nodes nodes.csv --node n3 --out why.svg") == 0
    assert "P(oak)" in (tmp_path / "why.svg").read_text()
    assert (
        patchy(
            "compare edges.csv --nodes nodes.csv --models sage gat --folds 2 --epochs 2 --jobs 1"
        )
        == 0
    )


def test_a_killed_fit_goes_on_to_the_same_model(tmp_path):
    sample_tables.write_molecules(tmp_path / "train.csv")
    arguments = ["fit", "train.csv", "--epochs", "30", "--out"]
    process = subprocess.Popen([*COMMAND, *arguments, "m.pt"], stderr=subprocess.DEVNULL)
    while not list(tmp_path.glob("cache/*/[!.]*.pt")):
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    (checkpoint,) = tmp_path.glob("cache/*/[!.]*.pt")
    assert main([*arguments, "m.pt"]) == 0
    assert not checkpoint.exists()
    assert main([*arguments, "whole.pt"]) == 0
    assert load("m.pt").predict("OCCN").equal(load("whole.pt").predict("OCCN"))
