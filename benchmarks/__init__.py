"""Speed and accuracy measurements. Run them from the repository root with `python -m`."""
