from killick_core.agents.agent import Agent

AGENT = Agent(
    "cursor",
    "Cursor",
    tools={"edit": "edit_file", "delete": "delete_file", "search": "codebase_search"},
    tags={"pasted": "attached_files"},
    quiet_stop_keys=("cursor_version", "conversation_id"),
)
