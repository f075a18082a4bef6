"""`patchy fit` beside Chemprop on Lipophilicity's validation rows, each with its defaults.

The argument is the `chemprop` command of an environment of its own. Both get one thread.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from torch_geometric_patchy.evaluation.results import markdown_table

from ..data import ROOT


def _cpu_seconds(command: str, folder: Path) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, environment = used(), {**os.environ, "OMP_NUM_THREADS": "1"}
    subprocess.run(command.split(), cwd=folder, env=environment, check=True, capture_output=True)
    return used() - before


def measure(train: str, predict: str, column: str) -> list[str]:
    table = pd.read_csv(ROOT / "molecules" / "lipophilicity.csv")
    table["split"] = table.split.replace({"validation": "val", "valid": "val"})
    held_out = table[table.split == "val"]
    with tempfile.TemporaryDirectory() as name:
        table.to_csv(Path(name, "all.csv"), index=False)
        held_out[["smiles"]].to_csv(Path(name, "val.csv"), index=False)
        elapsed = _cpu_seconds(train, Path(name))
        _cpu_seconds(predict, Path(name))
        errors = pd.read_csv(Path(name, "out.csv"))[column].to_numpy() - held_out.logd.to_numpy()
    return [f"{(errors**2).mean() ** 0.5:.3f}", f"{elapsed:.0f}"]


def of_patchy(seed: int = 0) -> list[str]:
    patchy = f"{sys.executable} -m torch_geometric_patchy"
    train = f"{patchy} fit all.csv --out m.pt --validation-only --seed {seed}"
    return measure(train, f"{patchy} predict m.pt val.csv --out out.csv", "predicted_logd")


def of_chemprop(command: str) -> list[str]:
    train = f"{command} train -i all.csv -o m --target-columns logd --splits-column split"
    predict = f"{command} predict -i val.csv --model-paths m/model_0/best.pt -o out.csv"
    return measure(train, predict, "logd")


if __name__ == "__main__":
    columns = {"patchy fit": of_patchy(), "Chemprop": of_chemprop(sys.argv[1])}
    print(markdown_table({"": ["validation RMSE", "CPU seconds"], **columns}))
