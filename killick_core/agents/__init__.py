"""What Killick knows of each agent. Shared code asks for a fact, and never compares names."""

from collections.abc import Callable, Iterable

from killick_core.agents import aider, claude, cline, codex, copilot, cursor, gemini, opencode
from killick_core.agents.agent import Agent

__all__ = ["AGENTS", "UNKNOWN", "Agent", "agent_named", "all_agents", "any_agents"]

_FILES = (claude, codex, cline, copilot, cursor, gemini, opencode, aider)
AGENTS: tuple[Agent, ...] = tuple(file.AGENT for file in _FILES)
UNKNOWN = Agent("unknown", "an unknown agent", session_fields=("x-session-id",))


def agent_named(name: str) -> Agent:
    return next((agent for agent in AGENTS if agent.name == name), UNKNOWN)


def any_agents(pattern: Callable[[Agent], str | None]) -> str:
    """One pattern for all agents' wordings: an agent may arrive unrecognised, or copy another."""
    return f"(?:{'|'.join(filter(None, map(pattern, AGENTS))) or '(?!)'})"


def all_agents(fact: Callable[[Agent], Iterable[str]]) -> tuple[str, ...]:
    return tuple(item for agent in AGENTS for item in fact(agent))
