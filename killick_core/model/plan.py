"""A plan: how the agent's history maps to the forwarded one.

A plan spells out every word that Killick adds, so it replays identically whatever the code,
settings or memories have become. Plans are stored: fields may be added, with defaults, and
never renamed or removed.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property

MARKERS = "markers"  # the one kind of edit that is no field of a plan: added cache markers
_LABELS = {
    "epoch": "compaction",
    "injections": "added memory",
    MARKERS: "cache markers",
    "standing": "shortened tools and instructions",
    "standing_ttl": "an hour's cache on standing context",
    "history_ttl": "five minutes' cache on the history",
}


@dataclass(frozen=True)
class Kept:
    """One of the agent's messages, or some of its parts."""

    message: int
    section: str  # standing, anchors, in hand, near, working set or tail
    parts: tuple[int, ...] | None = None  # None keeps them all
    shortened: tuple[tuple[int, str], ...] = ()  # (part, new text), for tool results only
    thinking: bool = False
    breakpoint: bool = False  # ask for a cache entry that ends here, if a marker is free


@dataclass(frozen=True)
class Note:
    """Killick's own words, sent in the user's role."""

    section: str  # far, near, anchors, state or paths
    text: str
    breakpoint: bool = False


Slot = Kept | Note


@dataclass(frozen=True)
class Epoch:
    """What stands in for `messages[:covers]` until the next compaction.

    The dialect joins neighbouring slots of one role where its API asks for that, and moves a
    `system` message down to the next place where it is allowed.
    """

    covers: int
    layout: tuple[Slot, ...]
    reason: str  # why it began, for people
    # A fold changes nothing before this message, injections included. A full compaction has 0.
    join: int = 0
    contents: str = ""  # the reference that lists what was archived; empty in early plans
    at: float = 0.0  # when it began, in seconds since 1970


@dataclass(frozen=True)
class Injection:
    """Text added to a user message at or after `Conversation.newest`, and replayed there.

    The call that begins an epoch may also add to a message that the epoch sends anew.
    """

    message: int
    kind: str  # recall, documents, briefing, guidance, topic, anchors, restored, ...
    text: str
    items: tuple[str, ...] = ()  # ids of what it shows, so that each shows once an epoch
    replaces: int | None = None  # the tool result whose text this is; otherwise it is appended


@dataclass(frozen=True)
class Trim:
    """What stands in for a piece of standing context, wherever that piece is found unchanged."""

    kind: str  # a `PieceKind`
    name: str
    ref: str  # the `reference` of the piece's text
    text: str  # for a tool, a definition in JSON
    saved: int  # tokens
    in_preamble: bool = True
    start: str = ""  # a piece that is not a tool is found by its first words and its length
    length: int = 0
    deferred: bool = False


@dataclass(frozen=True)
class Standing:
    """Chosen when a conversation begins, and kept through its compactions."""

    trims: tuple[Trim, ...]
    seen: tuple[str, ...]  # the references of the tools that it has been offered, trimmed or not

    @cached_property
    def seen_refs(self) -> frozenset[str]:
        return frozenset(self.seen)

    @cached_property
    def digest(self) -> int:
        return hash((self.trims, self.seen))

    def __hash__(self) -> int:
        return self.digest


@dataclass(frozen=True)
class Plan:
    """Each field but `thinking_from` and `stopped` is a kind of edit, known by the field's name."""

    epoch: Epoch | None = None
    injections: tuple[Injection, ...] = ()  # one on a message that is left out is not sent
    thinking_from: int = 0  # earlier messages lose their thinking, after a provider refused it
    stopped: tuple[str, ...] = ()  # the kinds of edit that a provider refused: no more are made
    # Seconds for the cache markers before and in the history. 0 leaves the agent's own.
    standing_ttl: int = 0
    history_ttl: int = 0
    standing: Standing | None = None

    @property
    def is_empty(self) -> bool:
        return not self.thinking_from and not any(getattr(self, kind) for kind in _KINDS)

    @property
    def covers(self) -> int:
        return self.epoch.covers if self.epoch else 0

    @cached_property
    def shown(self) -> frozenset[str]:
        """The ids injected in this epoch."""
        return frozenset(item for injection in self.injections for item in injection.items)

    def injecting(self, *injections: Injection) -> "Plan":
        return replace(self, injections=self.injections + injections) if injections else self

    def allows(self, kind: str) -> bool:
        return kind not in self.stopped

    def stopping(self, kinds: Iterable[str]) -> "Plan":
        return replace(self, stopped=(*self.stopped, *filter(self.allows, kinds)))

    def edits_since(self, before: "Plan") -> list[str]:
        """The kinds in which the two differ, compaction last."""
        return [kind for kind in _KINDS if getattr(self, kind) != getattr(before, kind)]

    def reverting(self, kinds: Iterable[str], before: "Plan") -> "Plan":
        return replace(self, **{kind: getattr(before, kind) for kind in kinds if kind in _KINDS})

    def heeding(self, before: "Plan") -> "Plan":
        """With every kind of edit that `before` had stopped left as it was there."""
        if not before.stopped:
            return self
        return self.reverting(before.stopped, before).stopping(before.stopped)


_KINDS = [f.name for f in reversed(fields(Plan)) if f.name not in ("thinking_from", "stopped")]


def edit_label(kind: str) -> str:
    """What a kind of edit is called, for people."""
    return _LABELS.get(kind, kind)


def reference(original: str) -> str:
    """The name under which a text is archived, and by which `killick expand` finds it."""
    return hashlib.sha256(original.encode()).hexdigest()[:12]
