"""How each agent is pointed at Killick, for one launch or for good."""

from killick.launch.agents.aider import Aider
from killick.launch.agents.claude import Claude
from killick.launch.agents.codex import Codex
from killick.launch.agents.gemini import Gemini
from killick.launch.agents.headless import Asker, HeadlessWorker
from killick.launch.agents.launcher import Launcher
from killick.launch.agents.opencode import OpenCode

LAUNCHERS: dict[str, Launcher] = {
    agent.name: agent for agent in (Claude(), Codex(), Gemini(), OpenCode(), Aider())
}
ASKERS = {name: agent for name, agent in LAUNCHERS.items() if isinstance(agent, Asker)}
WORKERS = {name: agent for name, agent in LAUNCHERS.items() if isinstance(agent, HeadlessWorker)}
