"""The plan store: what Killick did to each conversation, so that it can do it again.

A *request* (a row of `steps`) is found by the hash of its history. It names a *plan*, which is
stored as a chain of *edits*. The *originals* that a plan leaves out are committed with it.
"""
