"""What an agent is told around a tool call."""
