"""The search for the pieces that `canonical` cannot order. It runs in Python."""
