"""Imports point one way, and a failed one names its cause."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import pytest

import torch_geometric_patchy

PACKAGE = Path(torch_geometric_patchy.__file__).parent
# As in the table of docs/architecture.md, which a part may import only downward.
ORDER = [
    line.split("`")[1].removesuffix(".py").strip("/")
    for line in (Path(__file__).parents[1] / "docs/architecture.md")
    .read_text()
    .split("\n## ")[0]
    .splitlines()
    if line.startswith("| `")
]


def imports():
    """For each module below the top, the modules of the package that it imports."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        if not parts[1].startswith("__"):
            found[".".join(parts).removesuffix(".__init__")] = {
                resolve_name("." * node.level + (node.module or name.name), ".".join(parts[:-1]))
                for node in ast.walk(ast.parse(path.read_text()))
                if isinstance(node, ast.ImportFrom) and node.level
                for name in node.names
            }
    return found


def test_imports_point_down_and_make_no_cycle():
    found = imports()
    upward = [
        (module, other)
        for module, others in found.items()
        for other in others
        if ORDER.index(other.split(".")[1]) < ORDER.index(module.split(".")[1])
    ]
    assert not upward
    graphlib.TopologicalSorter(found).prepare()


def test_a_failed_import_names_its_cause(monkeypatch):
    def broken(*arguments):
        raise AttributeError("module 'numpy' has no attribute 'bool8'")

    monkeypatch.setattr(torch_geometric_patchy, "import_module", broken)
    monkeypatch.delitem(vars(torch_geometric_patchy), "PatchySAN", raising=False)
    with pytest.raises(ImportError, match="bool8"):
        from torch_geometric_patchy import PatchySAN  # noqa: F401
