"""How each agent is pointed at Killick, for one launch or for good."""

from cli.agents.agent import Agent
from cli.agents.aider import Aider
from cli.agents.claude import Claude
from cli.agents.codex import Codex
from cli.agents.gemini import Gemini
from cli.agents.opencode import OpenCode

AGENTS: dict[str, Agent] = {
    agent.name: agent for agent in (Claude(), Codex(), Gemini(), OpenCode(), Aider())
}
