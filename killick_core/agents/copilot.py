from killick_core.agents.agent import Agent

AGENT = Agent(
    "copilot", "Copilot", tags={"pasted": "attachments"}, home_variables=("COPILOT_HOME",)
)
