from killick_core.agents.agent import Agent

_CLASS = "x-claude-code-request-class"
_ENTRIES = r"(?P<entries>- .+(?:\n(?!</system-reminder>).+)*)"

AGENT = Agent(
    "claude",
    "Claude Code",
    user_agents=("claude-cli", "claude-code"),
    provider="anthropic",
    session_fields=("x-claude-code-session-id", "body.metadata.user_id.session_id"),
    purposes={
        "work": {_CLASS: "main|subagent"},
        "sub-agent": {_CLASS: "subagent", "x-claude-code-agent-id": ".+"},
        "side": {_CLASS: "(?!(main|subagent|turn)$).+"},
        "compaction": {_CLASS: ".*compact.*"},
    },
    thread_header="x-claude-code-agent-id",
    always_offers_tools=True,
    compacts_at=lambda window: max(window - 33_000, window * 4 // 5),  # room for its summary
    compacts_when_idle=(200_000, 54 * 60),
    tools={
        "read": "Read NotebookRead",
        "edit": "Edit MultiEdit NotebookEdit",
        "write": "Write",
        "search": "Grep Glob LS",
        "to-do": "TodoWrite TaskCreate TaskUpdate",
        "plan": "ExitPlanMode",
        "ask": "AskUserQuestion",
        "delegate": "Task Agent",
    },
    tags={
        "standing": "available-deferred-tools",
        "pasted": "ide_selection bash-stdout bash-stderr local-command-stdout local-command-stderr",
        "notice": "system-reminder command-name command-message command-args bash-input "
        "local-command-caveat task-notification ide_opened_file ide_diagnostics teammate-message "
        "user-prompt-submit-hook",
    },
    beginnings={
        "skill": r"Base directory for this skill:",
        "summary": r"This session is being continued from a previous conversation",
        "pasted": r"Called the \w+ tool with the following input|Result of calling the \w+ tool"
        r"|## Context Usage\n",
        "notice": r"\[Request interrupted by user|Tool loaded\.$|\w+ hook feedback:"
        r"|Caveat: The messages below were generated|\[Image: |\[SYSTEM NOTIFICATION"
        r"|(?:Read the output file to retrieve the result|Full transcript available at): \S+\s*$"
        r"|Continue from where you left off\.$",
    },
    summary_request=r"Your task is to create a detailed summary of (?:the|this) "
    r"(?:conversation|RECENT)|\A\s*CRITICAL: Respond with TEXT ONLY",
    side_prompt=r"\[SUGGESTION MODE|This is a side question from the user"
    r"|The user stepped away and is coming back",
    slash_command=r"<command-message>[^<]*</command-message>\s*<command-name>([^<]*)</command-name>"
    r"(?:\s*<command-args>(.*)</command-args>)?",
    lead_in=r"\[(?:Request interrupted by user|Image: )[^\n]*\]",
    interjection=r"(?:<system-reminder>\s*)?The user sent "
    r"(?:a new message while you were working|the following message):\n",
    after_interjection=r"\n\n(?:IMPORTANT: After completing|Please address this message"
    r"|This is how Claude Code |Address the message above)|</system-reminder>",
    objection=r"(?:Error: )?The user doesn't want to[^\n]{0,250}?"
    r"(?:the user said|reason for the rejection|following feedback):",
    restated_context=r"<system-reminder>\n# Environment\n",
    skill_launch=r"Launching skill: ",
    job_started=r"\AAsync agent launched.*\nagentId: (\w+)"
    r"|\ACommand .{0,80}background.{0,40} ID: (\w+)",
    report=r"(?s:.{0,400}?)<task-notification>|<retrieval_status>|<teammate-message",
    users_command=r"<bash-input>(.*?)</bash-input>",
    directory_lead=r"Primary working directory: ",
    exit_status=r"^Exit code (-?\d+)\s*$",
    mcp_name=r"mcp__(.+?)__(.+)",
    library_user_agent=r"\bsdk-(?:ts|py)\b",
    tool_search="ToolSearch",
    listings={
        "skill": r"skills are available for use with the Skill tool:\n\n" + _ENTRIES,
        "subagent": r"Available agent types[^\n]{0,80}:\n" + _ENTRIES,  # OpenCode's too
    },
    instruction_file=r"(?ms)^Contents of (?P<path>[^\n]+?\.md)(?: \([^\n]*\))?:\n\n(?P<text>.*?)"
    r"(?=^Contents of [^\n]+\.md[^\n]*:$|^# (?:currentDate|userEmail|gitStatus)$"
    r"|^ +IMPORTANT: this context|^</system-reminder>|\Z)",
    switches={
        "server": "claude mcp remove {server}",
        "tool": 'add "{name}" to permissions.deny',
        "mcp_tool": 'add "{name}" to permissions.deny',
        "skill": 'set skillOverrides.{name} to "off"',
        "subagent": 'add "Agent({name})" to permissions.deny',
    },
    transcript_glob="*",
    notes_usage=True,
    shell_variables=("CLAUDECODE",),
    session_variables=("CLAUDE_CODE_SESSION_ID",),
    home_variables=("CLAUDE_CONFIG_DIR",),
    proxy_variables={"CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1"},
    can_be_asked=True,
    resume_arguments=("--resume", "{}"),
)
