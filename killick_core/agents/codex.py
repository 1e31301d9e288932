from killick_core.agents.agent import Agent

_TURN = ("x-codex-turn-metadata", "body.client_metadata.x-codex-turn-metadata")
_KIND = [f"{turn}.request_kind" for turn in _TURN]

AGENT = Agent(
    "codex",
    "Codex",
    user_agents=("codex",),
    provider="openai",
    session_fields=("session-id", "session_id", "body.client_metadata.session_id"),
    purposes={
        "sub-agent": {"x-openai-subagent": ".+", "x-codex-parent-thread-id": ".+"},
        "side": dict.fromkeys(_KIND, "(?!(main|subagent|turn)$).+")
        | {f"{turn}.thread_source": "thread_title" for turn in _TURN},
        "compaction": dict.fromkeys([*_KIND, "x-openai-subagent"], ".*compact.*"),
    },
    thread_header="thread-id",
    compacts_at=lambda window: min(window, 272_000) * 9 // 10,  # whatever the model could take
    tools={
        "read": "view_image",
        "search": "list_dir grep_files",
        "to-do": "update_plan",
        "ask": "request_user_input",
        "delegate": "spawn_agent",
    },
    tags={
        "standing": "environment_context user_instructions permissions_instructions "
        "recommended_plugins",
        "skill": "skill",
        "pasted": "user_shell_command",
        "notice": "turn_aborted subagent_notification hook_prompt goal_context",
    },
    beginnings={
        "standing": r"# AGENTS\.md instructions|<permissions instructions>",
        "summary": r"Another language model started to solve this problem",
        "notice": r"<image(?: [^>\n]{0,500})?>$|</image>$",
    },
    summary_request=r"You are performing a CONTEXT CHECKPOINT COMPACTION",
    editor_context=r"# (?:Context from my IDE setup|Files mentioned by the user):",
    after_editor_context=r"\n## My request(?: for Codex)?:\n",
    job_started=r"^(?:Process running with session|Script running with cell) ID (\w+)"
    r'|[{,]\s*"(?:session_id":\s*(?=\d+[,}])|agent_id":\s*")([\w-]+)',
    report=r'<subagent_notification>|\{"status":\s*\{"[\w-]+":\s*\{"completed"',
    users_command=r"<user_shell_command>\s*<command>\s*(.*?)\s*</command>",
    directory_lead=r"<cwd>",
    exit_status=r"^(?:Process exited with code|Exit code:) (-?\d+)\s*$"
    r'|[{,]\s*"exit_code":\s*(-?\d+)',
    mcp_listing=r"^- mcp__killick\b(?!_)",
    mcp_tool="mcp__killick__{}",
    mcp_name=r"mcp__(.+?)__(.+)",
    listings={"skill": r"### Available skills\n(?P<entries>- .+(?:\n- .+)*)"},
    instruction_file=r"(?s)\A# AGENTS\.md instructions(?: for )?(?P<path>[^\n]*)\n\n"
    r"<INSTRUCTIONS>\n(?P<text>.*?)(?:\n## Skills\nA skill is |\n</INSTRUCTIONS>)",
    switches={
        "server": "codex mcp remove {server}",
        "mcp_tool": 'add "{tool}" to mcp_servers.{server}.disabled_tools',
        "skill": "disable it under [[skills.config]]",
    },
    blind_shell_tool="Bash",
    transcript_glob="rollout-*",
    notes_usage=True,
    shell_variables=("CODEX_THREAD_ID", "CODEX_SANDBOX"),
    session_variables=("CODEX_THREAD_ID",),
    home_variables=("CODEX_HOME",),
    ca_variables=("CODEX_CA_CERTIFICATE",),
    can_be_asked=True,
    resume_arguments=("resume", "{}"),
)
