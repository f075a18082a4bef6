"""`data.patches`: the stored format, reading it, and refusing it when it is stale."""

from .checks import check_patches
from .format import Patches, patch_hops, patch_index, patch_mask
from .gather import gather_patch_edges, gather_patches

__all__ = [
    "Patches",
    "check_patches",
    "gather_patch_edges",
    "gather_patches",
    "patch_hops",
    "patch_index",
    "patch_mask",
]
