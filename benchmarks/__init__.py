"""Measures Upriver against a server that does nothing, in one run. See docs/benchmarks.md."""
