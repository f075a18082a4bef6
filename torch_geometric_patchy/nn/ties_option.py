"""The argument `ties` of `PatchyConv`, and how a checkpoint records it."""

import warnings
from typing import Any

import torch

from ..arguments import check_choice
from ..patches.format import Patches
from ..patches.ties import Ties, has_ties, read_ties

# The key that a layer with shared ties adds to its state. Format 1 had only ordered ones.
_MARKER = "shared_ties"


class _Default(str):
    """Tells `ties` that was left out from `ties` that was asked for."""


SHARED = _Default("shared")


class TiesOption(torch.nn.Module):
    """Unless `ties` was asked for, loading weights sets it to what they were trained with."""

    # What a layer has that was pickled whole in format 1.
    ties, _follows_checkpoint = "ordered", True

    def __init__(self, ties: str) -> None:
        super().__init__()
        self.ties = str(check_choice("ties", ties, ("shared", "ordered")))
        self._follows_checkpoint = isinstance(ties, _Default)

    def _ties_of(self, patches: Patches) -> Ties | None:
        """None if each slot is to keep its own node."""
        if self.ties == "ordered":
            return None
        if has_ties(patches):
            return read_ties(patches)
        if not torch.compiler.is_compiling():
            warnings.warn(
                "These fields have format 1, which does not record ties, so the layer treats them "
                "as ties='ordered'. Load the dataset with 'force_reload=True' to share weights.",
                stacklevel=2,
            )
        return None

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if self.ties == "shared":
            destination[prefix + _MARKER] = torch.ones((), device=next(self.parameters()).device)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        is_marked = state_dict.pop(prefix + _MARKER, None) is not None
        if self._follows_checkpoint and any(key.startswith(f"{prefix}lin.") for key in state_dict):
            self.ties = "shared" if is_marked else "ordered"
        super()._load_from_state_dict(state_dict, prefix, *args)
