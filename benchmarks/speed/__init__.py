"""`python -m benchmarks.speed` measures every figure in docs/performance.md."""
