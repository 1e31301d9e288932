"""Who sent a request: which agent, in which session and directory, and on whose behalf."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from killick_core import jsonish
from killick_core.agents import AGENTS, UNKNOWN, Agent, any_agents
from killick_core.agents.speech import asks_for_summary, is_side_prompt
from killick_core.jsonish import string, table
from killick_core.local.files import valid_text
from killick_core.model.call import Speaker
from killick_core.model.conversation import (
    Conversation,
    Json,
    Message,
    Opaque,
    Part,
    Preamble,
    Role,
    Text,
    Voice,
    is_summary,
)
from proxy.dialects.document import Document

# The longest name first, since an agent may send another's generic header beside its own.
_SESSION_FIELDS = sorted(
    ((field, agent) for agent in (*AGENTS, UNKNOWN) for field in agent.session_fields),
    key=lambda pair: (pair[0].startswith("body."), pair[1] is UNKNOWN, -len(pair[0])),
)
_SIDE_SYSTEM = re.compile(any_agents(lambda agent: agent.side_system))
_UNTRUSTED = (Voice.PASTED, Voice.SUMMARY)  # these can name any directory
_DIRECTORY = r"((?:/|~/|[A-Za-z]:[\\/])[^\n<]*)"
_DIRECTORY_STATEMENTS = [
    re.compile(agent.directory_lead + _DIRECTORY) for agent in AGENTS if agent.directory_lead
]


@dataclass(frozen=True)
class Sender:
    agent: str
    session: str | None  # as the agent names it
    thread: str
    subscription: bool


def identify(headers: Mapping[str, str], document: Document | None) -> Sender:
    named = ((_field(field, headers, document), owner) for field, owner in _SESSION_FIELDS)
    session, owner = next((pair for pair in named if pair[0]), ("", UNKNOWN))
    by_header = any(map(headers.get, owner.session_fields))
    agent = _by_user_agent(headers) or (owner if by_header else UNKNOWN)
    thread = ""
    if parent := next(filter(None, (headers.get(a.parent_header) for a in AGENTS)), None):
        session, thread = parent, session or "sub-agent"
    elif declarer := _declaring("sub-agent", headers, document):
        thread = headers.get(declarer.thread_header) or "sub-agent"
    elif agent.subagent_tool and document:
        offered = document.conversation.preamble.tool_names
        thread = "sub-agent" if agent.subagent_tool in offered else ""
    subscription = (
        "chatgpt-account-id" in headers
        or "oauth" in headers.get("anthropic-beta", "")
        or headers.get("authorization", "").startswith("Bearer sk-ant-oat")
    )
    return Sender(agent.name, _storable(session) or None, _storable(thread), subscription)


def speaker_of(document: Document, headers: Mapping[str, str], sender: Sender) -> Speaker:
    conversation = document.conversation
    newest = _since_summary(conversation.messages[conversation.newest :])
    if _declaring("compaction", headers, document) or document.field("compaction"):
        return Speaker.SELF_COMPACTION
    if _declaring("side", headers, document):
        return Speaker.SIDE
    if evident := _evident_purpose(newest):
        return evident
    if conversation.newest == len(conversation.messages) or _has_side_system(conversation.preamble):
        return Speaker.SIDE  # with nothing new, this continues a reply
    expects_tools = (_by_user_agent(headers) or UNKNOWN).always_offers_tools
    lacks_tools = expects_tools and not conversation.preamble.tool_names
    if lacks_tools and not _declaring("work", headers, document):
        return Speaker.SIDE
    if not any(isinstance(part, Text) and part.typed for part in newest):
        return Speaker.TOOL_ROUND
    if document.dialect.wants_structure(document.field):
        return Speaker.SIDE
    return Speaker.SUBAGENT if sender.thread else Speaker.HUMAN


def stated_directory(conversation: Conversation) -> str | None:
    """The working directory in which the agent says that the conversation began."""
    return _stated_in(conversation.preamble, _opening(conversation.messages))


def _opening(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """The messages before the first reply, or after a summary, up to the restated context."""
    voices: set[Voice] = set()
    for at, message in enumerate(messages):
        if message.role is not Role.ASSISTANT:
            voices.update(part.voice for part in message.parts if isinstance(part, Text))
        elif Voice.SUMMARY not in voices or Voice.STANDING in voices:
            return messages[:at]
    return messages if Voice.STANDING in voices or Voice.SUMMARY not in voices else messages[:1]


@lru_cache(maxsize=16)
def _stated_in(preamble: Preamble, opening: tuple[Message, ...]) -> str | None:
    # The agent's own statements come before project files, which could imitate them.
    in_user_role = reversed([*_context_of(opening, Role.USER)])
    texts = [*_context_of(opening, Role.SYSTEM), preamble.system, *in_user_role]
    for statement in _DIRECTORY_STATEMENTS:
        if found := next(filter(None, map(statement.search, texts)), None):
            return found[1].strip().removesuffix(") Files")
    return None


def _context_of(messages: tuple[Message, ...], role: Role) -> Iterator[str]:
    parts = (part for message in messages if message.role is role for part in message.parts)
    stated = (p for p in parts if isinstance(p, Text) and p.voice not in _UNTRUSTED)
    return (part.text.replace(part.typed, "") for part in stated)


def _declaring(purpose: str, headers: Mapping[str, str], document: Document | None) -> Agent | None:
    """The agent whose fields say that the request has this purpose."""
    for agent in AGENTS:
        for field, pattern in agent.purposes.get(purpose, {}).items():
            if re.fullmatch(pattern, _field(field, headers, document)):
                return agent
    return None


def _field(field: str, headers: Mapping[str, str], document: Document | None) -> str:
    first, *keys = field.split(".")
    value = document.field(keys.pop(0)) if first == "body" and document else headers.get(first)
    for key in keys:
        value = (_json_table(value) if isinstance(value, str) else table(value)).get(key)
    return string(value)


def _since_summary(newest: tuple[Message, ...]) -> list[Part]:
    """The new parts. An agent may keep old prompts ahead of its summary, with no reply between."""
    parts = (part for message in reversed(newest) for part in reversed(message.parts))
    return list(takewhile(lambda part: not is_summary(part), parts))[::-1]


def _evident_purpose(newest: list[Part]) -> Speaker | None:
    for part in newest:
        if isinstance(part, Opaque) and part.kind == "compaction_trigger":
            return Speaker.SELF_COMPACTION
        if isinstance(part, Text) and not part.standing:
            if asks_for_summary(part.text):
                return Speaker.SELF_COMPACTION
            if is_side_prompt(part.text):
                return Speaker.SIDE
    return None


def _has_side_system(preamble: Preamble) -> bool:
    return not preamble.tool_names and _SIDE_SYSTEM.search(preamble.system, 0, 300) is not None


def _by_user_agent(headers: Mapping[str, str]) -> Agent | None:
    names = f"{headers.get('user-agent', '')} {headers.get('originator', '')}".lower()
    return next((agent for agent in AGENTS for sign in agent.user_agents if sign in names), None)


def _json_table(text: str) -> Json:
    return table(jsonish.arguments(_storable(text, len(text))))


def _storable(header: str, length: int = 200) -> str:
    """Header bytes that were not UTF-8 arrive as surrogates, which SQLite refuses."""
    return valid_text(header[:length])
