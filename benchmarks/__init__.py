"""Measures Upriver against a server that does nothing, in one run. See docs/reference/benchmarks.md."""
