"""Capture: the sessions that coding agents leave on disk, searchable and feeding memory.

A *source* is where one session is kept: a file, or some rows of an agent's database. A *reader*
turns a source into a *transcript*, with every turn. *Ingest* keeps the words of those that
changed in the *store*, which serves search and the *citations* of past exchanges.
"""
