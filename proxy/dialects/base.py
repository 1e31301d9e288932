"""What a dialect provides: one wire format. `proxy.http.routing` says who serves and bills it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from killick_core.agents.speech import read_reply_text, read_system_text, read_user_text
from killick_core.model.conversation import Json, Opaque, Part, Role, Text, flatten
from killick_core.model.usage import Usage
from proxy.http.sse import encode_events

Fields = Callable[[str], Any]  # a request's top-level field, or None

_READERS = {
    Role.USER: read_user_text,
    Role.ASSISTANT: read_reply_text,
    Role.SYSTEM: read_system_text,
}


@dataclass(frozen=True)
class Item:
    """One entry of a request's history. Neighbours may make up one `Message`."""

    role: Role
    parts: tuple[Part, ...] = ()
    thinking: str = ""
    signatures: tuple[str, ...] = ()
    markers: tuple[int, ...] = ()  # the TTL of each cache marker
    tool_names: tuple[str, ...] = ()  # tools that it offers
    is_reference: bool = False  # the provider holds its content
    is_paused: bool = False  # server-side code awaits these calls' results, so no text is added


@dataclass(frozen=True)
class Head:
    """The fields that come before the history."""

    system: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    tool_names: tuple[str, ...] = ()
    markers: tuple[int, ...] = ()
    cache_ttl: int | None = None  # seconds, where a field asks for it and no marker does
    is_attested: bool = False  # the client vouches for the body, and an edit may void that


@dataclass(frozen=True)
class Edit:
    """What to do to one item. Positions count the item's parts."""

    keep: frozenset[int]
    replaced: Mapping[int, str]
    thinking: bool


@dataclass
class Reply:
    """What has been read of a provider's reply, which may have been cut short."""

    texts: list[str] = field(default_factory=list)
    call_ids: list[str] = field(default_factory=list)
    signatures: list[str] = field(default_factory=list)
    counts: Json = field(default_factory=dict)  # usage, in the provider's own words
    served: bool = False  # the provider ran tools of its own, and counts their input too
    finished: bool = False
    failed: bool = False  # an error inside a 200


class Dialect(ABC):
    provider = ""  # the older way to choose a service: anthropic, openai or google
    routes: tuple[str, ...]
    counting_routes: tuple[str, ...] = ()
    history_field: str
    head_fields: tuple[str, ...]
    state_fields: tuple[str, ...] = ()  # any of these means that the history is partial
    system_leads_history = False  # the system prompt comes as the first items

    @property
    def takes_markers(self) -> bool:
        """Whether Killick may add Anthropic's `cache_control` markers."""
        return self.provider == "anthropic"

    def serves(self, path: str) -> bool:
        """Gateways put anything in front of a route, so only its ending counts."""
        return path.endswith(self.routes + self.counting_routes)

    # Reading a request

    def unwrap(self, body: bytes, path: str) -> bytes:
        """The request, where a route has it inside another body. Raises ValueError."""
        return body

    def wrap(self, request: bytes, path: str) -> bytes:
        return request

    def path_fields(self, path: str) -> Json:
        """The fields that the path stands for, if the body lacks them."""
        return {}

    @abstractmethod
    def read_head(self, fields: Fields) -> Head: ...

    @abstractmethod
    def read_item(self, item: Json, opening: bool) -> Item:
        """`opening` says that no reply precedes it. Nothing that it does not know may raise."""

    @abstractmethod
    def wants_structure(self, fields: Fields) -> bool:
        """Whether a program, and not a person, will read the reply."""

    def model(self, fields: Fields, path: str) -> str:
        return str(fields("model") or "")

    def is_streamed(self, fields: Fields, path: str) -> bool:
        return fields("stream") is True

    def binds_thinking(self, fields: Fields) -> bool:
        return False

    def stores_replies(self, fields: Fields) -> bool:
        """Whether the client may refer to the reply by its id, in place of sending it back."""
        return False

    # Applying a plan

    @abstractmethod
    def edit_item(self, item: Json, edit: Edit) -> Json | None:
        """None if nothing is left of it."""

    @abstractmethod
    def user_item(self, text: str) -> Json: ...

    @abstractmethod
    def append(self, item: Json, text: str) -> list[Json]:
        """A user's item with text added.

        After a tool result the text goes inside it: a user's message there would end the round
        for the model, and with it the reasoning that it carries.
        """

    def tidy(self, items: list[Json], model: str) -> list[Json]:
        """Make an epoch's items a sequence that the API accepts."""
        return items

    # Replies

    @abstractmethod
    def read_event(self, event: Json, reply: Reply) -> None:
        """Take in one event of a stream, or a whole unstreamed reply."""

    @abstractmethod
    def usage(self, counts: Json) -> Usage: ...

    @abstractmethod
    def answer(self, text: str, model: str) -> Json:
        """A whole reply of Killick's own."""

    @abstractmethod
    def answer_events(self, text: str, model: str) -> Iterable[Json | str]:
        """The same, streamed."""

    def encode_stream(self, events: Iterable[Json | str]) -> tuple[bytes, str]:
        """The body, and its content type."""
        return encode_events(events), "text/event-stream"

    @abstractmethod
    def error(self, status: int, message: str) -> Json: ...


def read_text(role: Role, text: str, opening: bool) -> Text:
    return _READERS[role](text, opening=opening)


def unknown(block: object, *, standing: bool = True) -> Opaque:
    """A block of an unknown type. Unless `standing` is off, compaction keeps it."""
    if not isinstance(block, dict):
        return Opaque("unknown", flatten(block), standing)
    return Opaque(str(block.get("type", "unknown")), flatten(_content(block)), standing)


def kept_blocks(blocks: Sequence[Any], edit: Edit) -> list[Any]:
    return [block for place, block in enumerate(blocks) if place in edit.keep]


_NOT_CONTENT = (
    "cache_control",
    "prompt_cache_breakpoint",
    "internal_chat_message_metadata_passthrough",
    "thoughtSignature",
    "thought_signature",
)


def _content(value: Any) -> Any:
    """Without what agents change from one request to the next, at any depth."""
    if isinstance(value, dict):
        return {key: _content(value[key]) for key in sorted(value) if key not in _NOT_CONTENT}
    return list(map(_content, value)) if isinstance(value, list) else value
