"""Labeling: rank the nodes, by color refinement or by a centrality."""
