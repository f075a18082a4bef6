"""The layers and the models."""

from .conv import PatchyConv
from .encoder import CategoricalEncoder
from .patchy_net import PatchyNet
from .pscn import PSCN
from .role_conv import RoleConv
from .role_net import RoleNet

__all__ = ["PSCN", "CategoricalEncoder", "PatchyConv", "PatchyNet", "RoleConv", "RoleNet"]
