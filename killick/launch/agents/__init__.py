"""How each agent is pointed at Killick, for one launch or for good."""

from killick.launch.agents.agent import Agent
from killick.launch.agents.aider import Aider
from killick.launch.agents.claude import Claude
from killick.launch.agents.codex import Codex
from killick.launch.agents.gemini import Gemini
from killick.launch.agents.opencode import OpenCode

AGENTS: dict[str, Agent] = {
    agent.name: agent for agent in (Claude(), Codex(), Gemini(), OpenCode(), Aider())
}
