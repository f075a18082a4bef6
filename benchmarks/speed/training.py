"""`fit` and `predict`, beside a plain PyG loop and RDKit's own share."""

import tempfile
import time
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from torch_geometric.loader import DataLoader
from torch_geometric.utils import from_smiles

from torch_geometric_patchy import Predictor, fit, load
from torch_geometric_patchy.evaluation import named_model
from torch_geometric_patchy.io import read_dataset
from torch_geometric_patchy.io.molecules import featurize, parse
from torch_geometric_patchy.training.prediction_tables import predict_molecules

from ..data import ROOT, zinc
from .memory import in_new_process, peak_megabytes
from .timing import seconds, show, threads

TABLE = ROOT / "molecules" / "lipophilicity.csv"


def fit_epoch() -> None:
    """The difference between two runs, so that it has each epoch's validation and no set-up."""
    dataset, train = read_dataset("ZINC", ROOT), zinc("train")
    setup = named_model("gin").setup(train)
    optimizer, loader = torch.optim.AdamW(setup.model.parameters()), DataLoader(train, 64, True)

    def plain_epoch() -> None:
        for batch in loader:
            optimizer.zero_grad()
            out = setup.model(batch.x, batch.edge_index, batch.batch, len(batch), batch.edge_attr)
            (out.squeeze(1) - batch.y).abs().mean().backward()
            optimizer.step()

    with threads(1):
        row = {"GINE, plain loop": f"{seconds(plain_epoch, 2):.2f}"}
        for name in ("role", "gin"):
            run = partial(fit, dataset, name, score_test=False, progress=False)
            short, long = seconds(partial(run, epochs=1), 2), seconds(partial(run, epochs=4), 1)
            row[f"fit, {name}"] = f"{(long - short) / 3:.2f}"
    show("Seconds for an epoch of ZINC on one thread", [row])


@cache
def _predictor(name: str) -> Predictor:
    return fit(TABLE, name, epochs=1, score_test=False, progress=False)


def _smiles() -> list[str]:
    return [line.split(",")[0] for line in TABLE.read_text().splitlines()[1:]]


def predict_one() -> None:
    rows, smiles = [], _smiles()[:500]
    for name in ("role", "patchy"):
        row, predictor = {"model": name}, _predictor(name)
        for title, items in (("a graph", list(map(from_smiles, smiles))), ("a SMILES", smiles)):
            with threads(1):
                times = [seconds(partial(predictor.predict, item), 1) for item in items]
            row[title] = f"{1e3 * np.median(times):.2f}"
        rows.append(row)
    show("Median milliseconds to predict one new molecule, on one thread", rows)


def _predict_table(folder: Path) -> tuple[float, float]:
    predictor = load(folder / "model.pt")
    predictor.predict("CCO")
    start = time.perf_counter()
    peak = peak_megabytes(
        lambda: predict_molecules(predictor, folder / "in.csv", folder / "out.csv")
    )
    return time.perf_counter() - start, peak


def predict_table(sizes: tuple[int, ...] = (10_000, 100_000, 1_000_000)) -> None:
    rows, smiles = [], _smiles()
    with tempfile.TemporaryDirectory() as name:
        _predictor("role").save(Path(name, "model.pt"))
        for size in sizes:
            Path(name, "in.csv").write_text("\n".join(["smiles", *islice(cycle(smiles), size)]))
            elapsed, peak = in_new_process(_predict_table, Path(name))
            rows.append({"rows": f"{size:,}", "seconds": f"{elapsed:.1f}", "MB": f"{peak:.0f}"})
    show("patchy predict on a table, without start-up", rows)
    steps = {
        "parsing": lambda: [parse(text) and None for text in smiles],
        "parsing and features": lambda: featurize(smiles),
        "all of predict": lambda: _predictor("role").predict(smiles),
    }
    row = {key: f"{1e6 * seconds(step, 2) / len(smiles):.0f}" for key, step in steps.items()}
    show("Microseconds for each molecule", [row])
