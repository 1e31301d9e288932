"""Fetches and converts the benchmarks' public data. See docs/benchmarks.md."""
