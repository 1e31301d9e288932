"""Sharing a project's knowledge through its repository."""
