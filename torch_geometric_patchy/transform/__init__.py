"""The transform, and labelings that users write."""

from .patchy_san import PatchySAN

__all__ = ["PatchySAN"]
