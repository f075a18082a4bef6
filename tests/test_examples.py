"""The examples and the code in the docs run, and learn."""

import re
import runpy
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from matplotlib import pyplot

REPOSITORY = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.fixture
def run(monkeypatch, capsys):
    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(REPOSITORY / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run_example


def last_number(text):
    return float(text.split()[-1])


def score_in_table(text, model):
    return float(re.search(rf"\| {model} +\| +([\d.]+)", text)[1])


def test_pscn(run, tu_root):
    """Here and below: MUTAG's larger class has 66.5%."""
    assert last_number(run("pscn.py", "--root", tu_root("MUTAG"))) > 0.78


def test_stacked(run, tu_root):
    printed = run("stacked.py", "--root", tu_root("MUTAG"), "--epochs", 15, "--jobs", 1)
    assert score_in_table(printed, "mixed") > 76


def test_molecules(run):
    assert score_in_table(run("molecules.py", "--epochs", 8), "mine") > 70


def test_node_classification(run, real_data, tmp_path):
    shutil.copytree(real_data / "planetoid/Cora/raw", tmp_path / "data/Cora/raw")
    assert last_number(run("node_classification.py")) > 0.72


def test_zinc(run, real_data):
    """Predicting the mean gives 1.5."""
    assert last_number(run("zinc.py", "--root", real_data / "ZINC", "--epochs", 2)) < 0.45


def test_link_prediction(run):
    assert last_number(run("link_prediction.py")) > 0.8


def test_large_graph(run):
    assert last_number(run("large_graph.py", "--nodes", 20_000)) > 0.7


def test_motifs(run, real_data, tmp_path):
    run("motifs.py", "--polbooks", real_data / "graphs/polbooks.gml")
    assert len(list(tmp_path.glob("motifs/*.png"))) == 4


def test_two_processes_train_as_one_does(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    for count in (1, 2):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        torchrun = f"-m torch.distributed.run --nproc_per_node {count}"
        torchrun += f" --master_addr 127.0.0.1 --master_port {port}"
        example = [
            str(REPOSITORY / "examples/distributed.py"),
            "--nodes",
            "2048",
            "--out",
            f"{count}.pt",
        ]
        subprocess.run([sys.executable, *torchrun.split(), *example], check=True, timeout=300)
    torch.testing.assert_close(torch.load("1.pt"), torch.load("2.pt"), rtol=1e-3, atol=1e-4)


PAGES = [
    page
    for page in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_the_docs_runs(page, capsys, request):
    """A comment after a `print` is what it must print."""
    if page.name == "tutorial.md":
        table = request.getfixturevalue("real_data") / "molecules/lipophilicity.csv"
        shutil.copytree(table.parent, "data/molecules")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    exec(compile(code, page.name, "exec"), {"__name__": "docs"})
    printed = capsys.readouterr().out.splitlines()
    expected = re.findall(r"^print\(.*\)  # (.*)", code, re.MULTILINE)
    assert expected
    assert [line for line in printed if line in expected] == expected
