"""Replays recorded agent sessions against a strict, billing provider. See docs/benchmarks.md."""
