"""PATCHY-SAN for PyTorch Geometric: exact receptive fields and a convolution over them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .evaluation import compare
    from .evaluation.labelings import compare_labelings
    from .loader import PatchyLoader
    from .nn import PSCN, PatchyConv, PatchyNet, RoleConv, RoleNet
    from .patches import (
        check_patches,
        gather_patch_edges,
        gather_patches,
        patch_hops,
        patch_index,
        patch_mask,
    )
    from .training import Predictor, fit, load
    from .transform import PatchySAN

__all__ = [
    "PSCN",
    "PatchyConv",
    "PatchyLoader",
    "PatchyNet",
    "PatchySAN",
    "Predictor",
    "RoleConv",
    "RoleNet",
    "check_patches",
    "compare",
    "compare_labelings",
    "fit",
    "gather_patch_edges",
    "gather_patches",
    "load",
    "patch_hops",
    "patch_index",
    "patch_mask",
]

# Names load on first use, so that `patchy --help` does not wait for torch.
_HOMES = {
    ".evaluation": ["compare"],
    ".evaluation.labelings": ["compare_labelings"],
    ".loader": ["PatchyLoader"],
    ".nn": ["PSCN", "PatchyConv", "PatchyNet", "RoleConv", "RoleNet"],
    ".training": ["Predictor", "fit", "load"],
    ".transform": ["PatchySAN"],
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = next((home for home, names in _HOMES.items() if name in names), ".patches")
    try:
        module = import_module(home, __name__)
    except AttributeError as error:
        # From here it would reach the user as "cannot import name", without its cause.
        raise ImportError(f"Cannot import {name!r}: {error}") from error
    globals()[name] = getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
