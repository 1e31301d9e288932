from killick_core.agents.agent import Agent

AGENT = Agent(
    "gemini",
    "Gemini CLI",
    user_agents=("geminicli",),
    provider="google",
    sends_no_session=True,
    subagent_tool="complete_task",
    always_offers_tools=True,
    compacts_at=lambda window: min(window, 1_048_576) // 2,  # it knows of no larger window
    tools={
        "read": "read_file read_many_files",
        "edit": "replace",
        "write": "write_file",
        "search": "glob list_directory grep_search search_file_content",
        "to-do": "write_todos",
        "ask": "ask_user",
        "delegate": "delegate_to_agent",
    },
    tags={
        "standing": "session_context loaded_context",
        "summary": "state_snapshot",
        "notice": "hook_context",
    },
    beginnings={
        "standing": r"This is the Gemini CLI\. We are setting up",
        "pasted": r"--- Content from referenced files ---|Content from @\S+:"
        r"|I ran the following shell command:\n```",
        "notice": r"System: Please continue|\[System: You previously"
        r"|Here is (the|a summary of changes in the) user's editor context",
    },
    summary_request=r"[Gg]enerate (?:the|a new) <state_snapshot>",
    skill_result=r"<activated_skill ",
    attachments_start=r"\n--- Content from referenced files ---",
    attachments_end=r"\n--- End of content ---",
    instructions_endings=("--- End Project Context ---",),
    job_started=r"^Background PIDs: (\d+)|\ACommand .{0,40}background\W+PID: (\d+)",
    users_command=r"I ran the following shell command:\n```\w*\n(.*?)\n```",
    directory_lead=r"Workspace Directories:\*\*\s+- ",
    exit_status=r"^Exit Code: (-?\d+)\s*$",
    mcp_name=r"mcp_([^_]+)_(.+)",
    listings={
        "skill": r"(?s)<available_skills>\n(?P<entries>.*?)</available_skills>",  # OpenCode's too
        "subagent": r"(?s)<available_subagents>\n(?P<entries>.*?)</available_subagents>",
    },
    instruction_file=r"(?ms)^--- Context from: (?P<path>[^\n]+) ---\n(?P<text>.*?)"
    r"\n--- End of Context from: (?P=path) ---",
    switches={
        "server": "gemini mcp remove {server}",
        "tool": 'add "{name}" to tools.exclude',
        "mcp_tool": 'add "{tool}" to mcpServers.{server}.excludeTools',
        "skill": "gemini skills disable {name}",
        "subagent": "set agents.overrides.{name}.enabled to false",
    },
    tool_events=("BeforeTool", "AfterTool"),
    refuses_by_decision=True,
    context_after_call=True,
    transcript_glob="chats/*",
    shell_variables=("GEMINI_CLI",),
    session_variables=("GEMINI_SESSION_ID",),
    home_variables=("GEMINI_CLI_HOME",),
    resume_arguments=("--resume", "latest"),
)
