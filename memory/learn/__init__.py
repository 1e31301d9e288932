"""From what the user said to a memory."""
