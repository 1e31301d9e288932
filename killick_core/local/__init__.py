"""This machine: the home folder, projects, files and SQLite."""
