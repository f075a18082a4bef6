"""Training a network."""

from .muon import Muon

__all__ = ["Muon"]
