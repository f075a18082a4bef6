import json
import os
import signal
import subprocess
import sys
import time

import pytest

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
    assert list(results) == ["pscn", "patchy", "gcn", "cheb", "gin", "mlp"]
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
    assert scores["mean"] > 0.65


def test_a_killed_run_loses_no_finished_fold(tmp_path):
    arguments = ["compare", "--models", "gcn", "--folds", "8", "--epochs", "8", "--json", "r.json"]
    process = subprocess.Popen(
        [*COMMAND, *arguments, "--jobs", "2"], start_new_session=True, stderr=subprocess.DEVNULL
    )
    while not list(tmp_path.glob("cache/*/*.json")):
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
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


@pytest.mark.parametrize("arguments", ["--plot a.txt", "--json .", "--models gat"])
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
