from killick_core.agents.agent import Agent

AGENT = Agent(
    "opencode",
    "OpenCode",
    user_agents=("opencode",),
    session_fields=("x-opencode-session-id",),
    parent_header="x-parent-session-id",
    always_offers_tools=True,
    compacts_at=lambda window: max(window - 33_000, window * 4 // 5),  # room for its summary
    tools={"search": "list", "ask": "question"},  # the rest are named as Claude Code's are
    beginnings={
        "summary": r"What did we do so far\?$",
        "pasted": r"<file>|<path>",
        "notice": r"Continue if you have next steps|The following tool was executed by the user"
        r"|Attached media from tool result:|Summarize the task tool output above and continue"
        r"|Use the above message and context to generate a prompt",
    },
    summary_request=r"prompt for continuing our conversation above",
    summary_reply=r"## (?:Objective|Goal)\n",
    side_prompt=r"Generate a title for this conversation"
    r"|Here is the conversation so far:\n\n<conversation>",
    side_system=r"You are a title generator",
    skill_result=r"<skill_content ",
    objection=r"(?:Error: )?The user rejected permission[^\n]{0,250}?following feedback:",
    directory_lead=r"[Ww]orking (?:in the )?directory: ",
    mcp_name=r"(?!apply_patch$|plan_e|lsp_|(?:list|read)_mcp_)([^_]+)_(.+)",
    instruction_file=r"(?ms)^Instructions from: (?P<path>[^\n]+)\n(?P<text>.*?)"
    r"(?=^Instructions from: |^Skills provide specialized |^<(?:available_skills|mcp_\w+)>|\Z)",
    switches={
        "server": "set mcp.{server}.enabled to false",
        "tool": "set tools.{name} to false",
        "mcp_tool": "set tools.{name} to false",
        "skill": 'set permission.skill.{name} to "deny"',
        "subagent": "set agent.{name}.disable to true",
    },
    shell_variables=("OPENCODE",),
    resume_arguments=("--session", "{}"),
)
