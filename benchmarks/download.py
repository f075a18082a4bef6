"""Download the public data that the tests use. docs/contributing.md credits its authors."""

import argparse
import gzip
import io
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd

from torch_geometric_patchy.files import replacing
from torch_geometric_patchy.io import read_dataset

from .data import ROOT

_GITHUB = "https://raw.githubusercontent.com"
_SPLITS = (
    f"{_GITHUB}/diningphil/gnn-comparison/097d0a2c172149075e40ece474c30c222526dbcb/data_splits"
)
_BREC = f"{_GITHUB}/GraphPKU/BREC/d45190961b86548c626e5bc29ded4c67f5fa4f24/customize/Data/raw"
_BREC_PARTS = ("basic", "regular", "str", "extension", "cfi", "4vtx", "dr")

# The data sets that PyG downloads, by folder.
FOR_TESTS = {
    "tu": ["MUTAG", "NCI1", "PROTEINS", "IMDB-BINARY", "Cuneiform"],
    "planetoid": ["Cora"],
    "heterophilous": ["Minesweeper"],
    ".": ["ZINC"],
}
FOR_BENCHMARKS = {
    "tu": ["PTC_MR", "ENZYMES", "DD", "IMDB-MULTI", "REDDIT-BINARY", "COLLAB"],
    "heterophilous": ["Tolokers"],
}


def fetch(url: str) -> bytes:
    with urlopen(url, timeout=120) as response:
        return response.read()


def _zipped(url: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(fetch(url)))


def _snap(name: str) -> bytes:
    return gzip.decompress(fetch(f"https://snap.stanford.edu/data/{name}.txt.gz"))


def _molecules(name: str, target: str) -> bytes:
    """One of OGB's sets as a table of SMILES, the target and the scaffold split."""
    archive = _zipped(
        f"https://snap.stanford.edu/ogb/data/graphproppred/csv_mol_download/{name}.zip"
    )

    def read(path: str, **options: object) -> pd.DataFrame:
        return pd.read_csv(archive.open(f"{name}/{path}.csv.gz"), compression="gzip", **options)

    given = read("mapping/mol")
    values = given.drop(columns=["smiles", "mol_id"]).iloc[:, 0]
    table = pd.DataFrame({"smiles": given.smiles, target: values, "split": ""})
    for part, file in (("train", "train"), ("validation", "valid"), ("test", "test")):
        table.loc[read(f"split/scaffold/{file}", header=None)[0], "split"] = part
    return table.to_csv(index=False).encode()


def _brec() -> bytes:
    parts = (np.load(io.BytesIO(fetch(f"{_BREC}/{part}.npy"))) for part in _BREC_PARTS)
    return b"".join(line.strip() + b"\n" for part in parts for line in part.astype("S").ravel())


def _splits(folder: str, name: str) -> Callable[[], bytes]:
    return lambda: fetch(f"{_SPLITS}/{folder}/{name}_splits.json")


FILES_FOR_TESTS: dict[str, Callable[[], bytes]] = {
    "splits/PROTEINS.json": _splits("CHEMICAL", "PROTEINS_full"),
    "graphs/polbooks.gml": lambda: _zipped(
        "https://websites.umich.edu/~mejn/netdata/polbooks.zip"
    ).read("polbooks.gml"),
    "graphs/wiki-Vote.txt": partial(_snap, "wiki-Vote"),
    "molecules/lipophilicity.csv": partial(_molecules, "lipophilicity", "logd"),
    "expressivity/sr251256.g6": lambda: fetch(
        "https://users.cecs.anu.edu.au/~bdm/data/sr251256.g6"
    ),
    "expressivity/BREC/brec_400_pairs.g6": _brec,
}
FILES_FOR_BENCHMARKS: dict[str, Callable[[], bytes]] = {
    **{f"splits/{name}.json": _splits("CHEMICAL", name) for name in ("NCI1", "DD")},
    **{
        f"splits/{name}.json": _splits("COLLABORATIVE_1", name)
        for name in ("IMDB-BINARY", "IMDB-MULTI", "REDDIT-BINARY", "COLLAB")
    },
    "graphs/email-Enron.txt": partial(_snap, "email-Enron"),
    "molecules/esol.csv": partial(_molecules, "esol", "logs"),
    "molecules/hiv.csv": partial(_molecules, "hiv", "active"),
}


def download(
    root: Path, named: dict[str, list[str]], files: dict[str, Callable[[], bytes]]
) -> list[str]:
    """Fetch what `root` lacks. Return what failed, since one host that is down stops no other."""
    failures = []
    for name, folder in ((name, folder) for folder, names in named.items() for name in names):
        try:
            read_dataset(name, root / folder)
        except OSError as error:
            failures.append(f"{name}: {error}")
    for path, content in files.items():
        try:
            if not (root / path).exists():
                with replacing(root / path) as draft:
                    draft.write_bytes(content())
        except (OSError, zipfile.BadZipFile) as error:
            failures.append(f"{path}: {error}")
    return failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benchmarks", action="store_true", help="also get the benchmarks' data")
    args = parser.parse_args()
    failed = download(ROOT, FOR_TESTS, FILES_FOR_TESTS)
    if args.benchmarks:
        failed += download(ROOT, FOR_BENCHMARKS, FILES_FOR_BENCHMARKS)
    if failed:
        raise SystemExit("\n".join(["Could not download:", *failed]))
    print(f"The data is in {ROOT}")
