"""The layer and the models."""

from .conv import PatchyConv
from .encoder import CategoricalEncoder
from .patchy_net import PatchyNet
from .pscn import PSCN

__all__ = ["PSCN", "CategoricalEncoder", "PatchyConv", "PatchyNet"]
