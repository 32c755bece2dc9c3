"""Benchmarks. `bin/bench` runs them, and docs/speed.md holds the current figures."""
