"""Roles: where each node stands in a field of whole hops."""
