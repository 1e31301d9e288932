"""A project's Markdown, split into passages for recall."""
