"""Normalization: the order of the slots in a field, and the groups of them that tie."""
