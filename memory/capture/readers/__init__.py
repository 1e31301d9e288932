"""A small reader for each agent's transcripts. `memory.capture.sources` lists them.

Claude Code's and Codex's give whole turns, tool calls and usage included, so that a session can
be replayed. The others give what was said.
"""
