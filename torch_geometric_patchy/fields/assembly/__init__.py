"""Neighborhood assembly: the nodes around each root, and the edges among them."""
