"""The brief: what a conversation is told at its start, whatever its prompt.

A *standing rule* is a memory that applies to any task. A *failure* is one call that failed for a
lasting reason, and a *pitfall* is what the failures with one cause add up to. A *hand-off* says
where a session left off.
"""
