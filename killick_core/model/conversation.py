"""A conversation as every package sees it, whichever API carried it.

These are read-only views: the original JSON stays with the dialect. All text here is valid
Unicode. A message that the agent sends again is normally the same object again, so what is
cached on it, or against its digest, is worked out once.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from killick_core.model.pictures import IMAGE_TOKENS
from killick_core.model.tokens import count_tokens

Json = dict[str, Any]

PART_OVERHEAD = 4  # tokens of framing that a provider puts around each part
SEALED_CHARS_PER_TOKEN = 5.8  # base64 of prose


class Role(StrEnum):
    USER = "user"  # tool results too
    ASSISTANT = "assistant"
    SYSTEM = "system"  # developer messages too


class Voice(StrEnum):
    """Where a piece of text came from."""

    OWN = "own"  # the speaker's own words
    STANDING = "standing"  # project instructions, environment, tool lists: always kept
    SKILL = "skill"  # instructions that were loaded for a task: kept while it is in hand
    NOTICE = "notice"  # the agent's passing remarks: reminders, command output, nudges
    PASTED = "pasted"  # a file that the agent attached
    SUMMARY = "summary"  # the agent's own summary of history that it dropped: always kept


class _Content:
    text: str

    @cached_property
    def tokens(self) -> int:
        return count_tokens(self.text) + IMAGE_TOKENS * len(self._images) + PART_OVERHEAD

    @property
    def original(self) -> str:
        """What is archived when this part is left out: its text, then an image's URL a line."""
        return "\n".join((self.text, *self._images))

    @property
    def _images(self) -> tuple[str, ...]:
        return getattr(self, "images", ())


@dataclass(frozen=True)
class Text(_Content):
    text: str
    voice: Voice = Voice.OWN
    typed: str = ""  # what a user typed here, once the agent's wrappers are set aside

    @property
    def standing(self) -> bool:
        return self.voice in (Voice.STANDING, Voice.SKILL, Voice.SUMMARY)


@dataclass(frozen=True)
class ToolCall(_Content):
    id: str  # unique only among the calls of one reply, and empty for some Gemini models
    name: str
    arguments: Json | str  # a string for free-form tools, and for JSON that does not parse
    text: str = field(init=False, repr=False, compare=False)
    standing: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", f"{self.name}\n{flatten(self.arguments)}")


@dataclass(frozen=True)
class ToolResult(_Content):
    call_id: str
    text: str
    is_error: bool = False
    images: tuple[str, ...] = ()  # URLs, usually `data:` ones
    standing: bool = False  # it loads a tool or holds instructions: kept whole, with its call


@dataclass(frozen=True)
class Opaque(_Content):
    """An image, a document, a server tool's block, or a type that Killick does not know."""

    kind: str
    text: str = ""  # what can be read of it
    standing: bool = False
    images: tuple[str, ...] = ()  # documents too


Part = Text | ToolCall | ToolResult | Opaque


@dataclass(frozen=True, eq=False)
class Message:
    """One turn. A reply is one assistant message, and the results of its calls lead the next.

    Thinking is not a part, because agents drop it and plans address parts by position.
    """

    role: Role
    parts: tuple[Part, ...]
    digest: bytes  # of the content, whatever its formatting, cache markers and thinking
    thinking: str = ""
    signatures: tuple[str, ...] = ()  # one for each piece of thinking; empty where unsigned
    cache_ttl: int | None = None  # seconds, if the agent put a cache marker here

    @cached_property
    def thinking_tokens(self) -> int:
        """Where the text is withheld, the signature holds it, encrypted."""
        sealed = round(sum(map(len, self.signatures)) / SEALED_CHARS_PER_TOKEN)
        return (count_tokens(self.thinking) or sealed) + PART_OVERHEAD * len(self.signatures)

    @cached_property
    def tokens(self) -> int:
        return sum(part.tokens for part in self.parts) + self.thinking_tokens

    @cached_property
    def typed(self) -> str:
        return "\n\n".join(p.typed for p in self.parts if isinstance(p, Text) and p.typed)

    @cached_property
    def standing(self) -> tuple[Part, ...]:
        return tuple(part for part in self.parts if part.standing)

    @cached_property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(part for part in self.parts if isinstance(part, ToolCall))

    @cached_property
    def results(self) -> tuple[ToolResult, ...]:
        return tuple(part for part in self.parts if isinstance(part, ToolResult))


@dataclass(frozen=True, eq=False)
class Preamble:
    """The `system` and `tools` fields, which come before the messages, as the agent sent them."""

    system: str = ""
    tools: str = ""  # the definitions, flattened
    tool_names: tuple[str, ...] = ()  # those offered inside the messages too
    blocks: int = 0
    cache_ttl: int | None = None

    @cached_property
    def tokens(self) -> int:
        return count_tokens(self.system) + count_tokens(self.tools) + PART_OVERHEAD * self.blocks

    @cached_property
    def digest(self) -> bytes:
        return digest_of(f"{self.tools}\0{self.system}".encode())


@dataclass(frozen=True)
class ToolUse:
    """A call with its result, and where each sits as (message, part)."""

    call: ToolCall
    result: ToolResult
    call_at: tuple[int, int]
    result_at: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Conversation:
    messages: tuple[Message, ...]
    preamble: Preamble = field(default_factory=Preamble)
    # Whether thinking is signed against all that precedes it, so that an edit invalidates it.
    # Otherwise it is tied to its own reply, which must then be kept whole or left out.
    thinking_is_bound: bool = False
    spare_markers: int | None = None  # how many Killick may add; None if the cache needs none

    @cached_property
    def chain(self) -> tuple[bytes, ...]:
        """`chain[n]` identifies `messages[: n + 1]`."""
        link = b""
        return tuple(link := digest_of(link + message.digest) for message in self.messages)

    @cached_property
    def tokens(self) -> int:
        return self.preamble.tokens + sum(message.tokens for message in self.messages)

    @cached_property
    def newest(self) -> int:
        """Where the messages after the last reply begin. The model has seen none of them."""
        at = len(self.messages)
        while at and self.messages[at - 1].role is not Role.ASSISTANT:
            at -= 1
        return at

    @cached_property
    def latest_prompt(self) -> int | None:
        """The last message that holds typed words."""
        positions = reversed(range(len(self.messages)))
        return next((at for at in positions if self.messages[at].typed), None)

    def tool_uses(self, start: int = 0) -> Iterator[ToolUse]:
        """The answered calls whose results are in `messages[start:]`, in order."""
        for at in range(max(start, 1), len(self.messages)):
            if not self.messages[at].results:
                continue
            reply = at - 1
            while reply and self.messages[reply].role is not Role.ASSISTANT:
                reply -= 1
            parts = enumerate(self.messages[reply].parts)
            waiting = [(place, part) for place, part in parts if isinstance(part, ToolCall)]
            for place, result in enumerate(self.messages[at].parts):
                if not isinstance(result, ToolResult):
                    continue
                # Gemini CLI makes up an id for the result of a call that had none.
                if found := next((w for w in waiting if w[1].id in (result.call_id, "")), None):
                    waiting.remove(found)
                    yield ToolUse(found[1], result, (reply, found[0]), (at, place))


def is_summary(part: Part) -> bool:
    """Whether this is what the agent, or its provider, left of a history that it compacted."""
    if isinstance(part, Text):
        return part.voice is Voice.SUMMARY
    return isinstance(part, Opaque) and part.kind == "compaction"


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


def flatten(value: object) -> str:
    """JSON as a model reads it: `key: value` lines, with strings unescaped."""
    if isinstance(value, dict):
        return "\n".join(f"{key}: {flatten(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "\n".join(map(flatten, value))
    return str(value)
