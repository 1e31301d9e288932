"""Commands, hooks, the MCP server and agent launchers. Thin: the work is done below."""
