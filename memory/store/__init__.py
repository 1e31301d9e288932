"""Memories as they are stored, aged, imported and exported."""
