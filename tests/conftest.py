import os
import shutil
from pathlib import Path

import pytest
import torch
from torch_geometric.datasets import TUDataset

from torch_geometric_patchy.training import loop


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def interrupt_second_epoch(monkeypatch):
    """From its call on, each epoch is saved and listed, and the first run stops after two."""

    def start():
        saved, save = [], loop._save

        def save_and_stop(*given):
            save(*given)
            saved.append(given[-1].epoch)
            if saved == [1, 2]:
                raise KeyboardInterrupt

        monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
        monkeypatch.setattr(loop, "_save", save_and_stop)
        return saved

    return start


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that docs/contributing.md describes."""
    folder = Path(os.environ.get("PATCHY_DATA") or Path(__file__).parents[1] / "data")
    if not os.environ.get("PATCHY_DATA") and not (folder / "tu").is_dir():
        pytest.skip("needs public data sets: run scripts/get-data")
    return folder.absolute()


@pytest.fixture
def tu_root(real_data, tmp_path):
    """Copies a TU data set to a fresh root, so that nothing processed is shared."""

    def copy(name):
        shutil.copytree(
            real_data / "tu" / name / "raw", tmp_path / name / "raw", dirs_exist_ok=True
        )
        return str(tmp_path)

    return copy


@pytest.fixture
def mutag(tu_root):
    return TUDataset(tu_root("MUTAG"), "MUTAG")
