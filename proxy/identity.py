"""Who sent a request: which agent, in which session and directory, and on whose behalf."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from killick_core.agents.speech import asks_for_summary, is_side_prompt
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
from proxy.dialects import jsonish
from proxy.dialects.document import Document
from proxy.dialects.jsonish import string, table

_USER_AGENTS = {
    "claude-cli": "claude",
    "claude-code": "claude",
    "codex": "codex",
    "geminicli": "gemini",
    "opencode": "opencode",
    "aider": "aider",
}
_SESSION_HEADERS = {
    "x-claude-code-session-id": "claude",
    "x-opencode-session-id": "opencode",
    "session-id": "codex",
    "session_id": "codex",
    "x-session-id": "unknown",
}
_FINISH = "complete_task"  # Gemini CLI offers it to sub-agents, and has no header for them
_ALWAYS_OFFER_TOOLS = ("claude", "gemini", "opencode")  # so a request without any is their own

_SIDE_SYSTEM = re.compile(
    r"You are a title generator|generates concise, one-line Git commit messages"
    r"|\*Briefly\* summarize this partial conversation"
)
_HEARSAY = (Voice.PASTED, Voice.SUMMARY)  # these can name any directory
_DIRECTORY = r"((?:/|~/|[A-Za-z]:[\\/])[^\n<]*)"
_DIRECTORY_STATEMENTS = [
    re.compile(statement + _DIRECTORY)
    for statement in (
        r"Primary working directory: ",
        r"<cwd>",
        r"Workspace Directories:\*\*\s+- ",
        r"[Ww]orking (?:in the )?directory: ",
        r"Current Working Directory \((?=[^\n]{1,500}\) Files)",
    )
]


@dataclass(frozen=True)
class Sender:
    agent: str
    session: str | None  # as the agent names it
    thread: str
    subscription: bool


def identify(headers: Mapping[str, str], document: Document | None) -> Sender:
    named = next((name for name in _SESSION_HEADERS if headers.get(name)), None)
    session = headers[named] if named else _session_in_body(document)
    agent = _by_user_agent(headers) or _SESSION_HEADERS.get(named or "", "unknown")
    thread = headers.get("x-claude-code-agent-id", "")
    if parent := headers.get("x-parent-session-id"):
        session, thread = parent, session or "sub-agent"
    elif headers.get("x-openai-subagent") or headers.get("x-codex-parent-thread-id"):
        thread = headers.get("thread-id") or "sub-agent"
    elif headers.get("x-claude-code-request-class") == "subagent":
        thread = thread or "sub-agent"
    elif agent == "gemini" and document and _FINISH in document.conversation.preamble.tool_names:
        thread = "sub-agent"
    subscription = (
        "chatgpt-account-id" in headers
        or "oauth" in headers.get("anthropic-beta", "")
        or headers.get("authorization", "").startswith("Bearer sk-ant-oat")
    )
    return Sender(agent, session and _storable(session), _storable(thread), subscription)


def speaker_of(document: Document, headers: Mapping[str, str], sender: Sender) -> Speaker:
    conversation = document.conversation
    newest = _since_summary(conversation.messages[conversation.newest :])
    if declared := _declared_purpose(document, headers) or _evident_purpose(newest):
        return declared
    if conversation.newest == len(conversation.messages) or _has_side_system(conversation.preamble):
        return Speaker.SIDE  # with nothing new, this continues a reply
    declared_main = headers.get("x-claude-code-request-class") in ("main", "subagent")
    toolless = (
        _by_user_agent(headers) in _ALWAYS_OFFER_TOOLS and not conversation.preamble.tool_names
    )
    if toolless and not declared_main:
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
    """Up to the first reply. After its own summary, an agent may put its context behind a few."""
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
    stated = (p for p in parts if isinstance(p, Text) and p.voice not in _HEARSAY)
    return (part.text.replace(part.typed, "") for part in stated)


def _declared_purpose(document: Document, headers: Mapping[str, str]) -> Speaker | None:
    in_body = table(document.field("client_metadata")).get("x-codex-turn-metadata")
    codex = _json_table(headers.get("x-codex-turn-metadata") or string(in_body))
    kind = headers.get("x-claude-code-request-class") or codex.get("request_kind")
    if "compact" in f"{kind} {headers.get('x-openai-subagent')}" or document.field("compaction"):
        return Speaker.SELF_COMPACTION
    if (
        kind not in (None, "main", "subagent", "turn")
        or codex.get("thread_source") == "thread_title"
    ):
        return Speaker.SIDE
    return None


def _since_summary(newest: tuple[Message, ...]) -> list[Part]:
    """Codex keeps its old prompts ahead of its summary, with no reply between them."""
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


def _by_user_agent(headers: Mapping[str, str]) -> str | None:
    names = f"{headers.get('user-agent', '')} {headers.get('originator', '')}".lower()
    return next((agent for sign, agent in _USER_AGENTS.items() if sign in names), None)


def _session_in_body(document: Document | None) -> str | None:
    if document is None:
        return None
    claude = _json_table(string(table(document.field("metadata")).get("user_id")))
    codex = table(document.field("client_metadata"))
    return string(claude.get("session_id") or codex.get("session_id")) or None


def _json_table(text: str) -> Json:
    return table(jsonish.arguments(_storable(text, len(text))))


def _storable(header: str, length: int = 200) -> str:
    """Header bytes that were not UTF-8 arrive as surrogates, which SQLite refuses."""
    return valid_text(header[:length])
