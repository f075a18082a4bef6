"""Receptive fields from arrays: labeling, canonical order, assembly and normalization.

Nothing in this package knows torch.
"""
