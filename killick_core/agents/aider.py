from killick_core.agents.agent import Agent

AGENT = Agent(
    "aider",
    "Aider",
    user_agents=("aider",),
    beginnings={
        "standing": r"I have \*added these files"
        r"|Here are (summaries of some files|some READ ONLY files)",
        "summary": r"I spoke to you previously about",
        "pasted": r"I ran this command:\n\n|# Fix any errors below, if possible\."
        r"|# \d+ SEARCH/REPLACE blocks? failed to match",
        "notice": r"I switched to a new code base\. Please don't|I added these files to the chat:",
    },
    side_system=r"generates concise, one-line Git commit messages"
    r"|\*Briefly\* summarize this partial conversation",
    prompt_suffix=r"# (?:\*SEARCH/REPLACE block\*|V4A Diff Format|File editing) [Rr]ules:\n"
    r"|To suggest changes to a file you MUST return the entire content",
    has_reader=False,
    resume_arguments=("--restore-chat-history",),
)
