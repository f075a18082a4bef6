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
_MODULES = (
    "patches",
    "transform",
    "nn",
    "loader",
    "training",
    "evaluation",
    "evaluation.labelings",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module_name in _MODULES:
            module = import_module(f".{module_name}", __name__)
            if hasattr(module, name):
                globals()[name] = getattr(module, name)
                return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
