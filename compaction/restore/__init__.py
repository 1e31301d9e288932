"""Bringing back what a compaction left out."""
