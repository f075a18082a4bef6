"""The canonical order that breaks the ties of a labeling, as far as it needs no search."""
