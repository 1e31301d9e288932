"""The application: commands, hooks, the MCP server and launchers. The work is done below."""
