"""Receptive fields from arrays. Nothing in this package knows torch.

`builder.py` is the entry, and `pipeline.py` runs the method's stages in their order.
docs/architecture.md has a map, and explains the words arc, cell, place, link and piece.
"""
