"""Plays a project's whole history through Killick, in time order. See docs/benchmarks.md."""
