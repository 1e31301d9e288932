"""What is remembered."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from killick_core.model.lifecycle import State

STALE_SECONDS = 180 * 86400
SEVERITIES = ("low", "medium", "high", "critical")
# Kinds that fade away. Every other kind lasts: decay lowers its rank and never hides it.
FADING_KINDS = ("fact", "context")
KINDS = ("decision", "preference", "instruction", "note", *FADING_KINDS, "rule")
WITHDRAWN = "withdrawn"  # what supersedes a memory that the user took back


class Origin(StrEnum):
    """Whose words a memory is."""

    ADDED = "added"  # the user's, by a command
    STATED = "stated"  # the user's, learned from a prompt
    ACCEPTED = "accepted"  # an assistant's proposal, to which the user agreed
    DERIVED = "derived"  # a model's
    IMPORTED = "imported"


@dataclass(frozen=True)
class Rule:
    trigger: str  # when it applies
    statement: str
    severity: str = "medium"
    mandatory: bool = False  # always shown, and so not ranked
    rationale: str = ""
    bad_example: str = ""
    good_example: str = ""


@dataclass(frozen=True)
class Memory:
    STANDING_KINDS: ClassVar = ("instruction", "preference", "decision")

    text: str
    project: str | None  # None is user-wide
    kind: str = "note"
    id: str = ""  # unique within a project; the store makes one if it is empty
    origin: Origin = Origin.ADDED
    created_at: float | None = None  # when it was said; the store fills in the present
    lasting: bool = True  # if not, it is hidden once archived, and may be evicted
    tags: tuple[str, ...] = ()
    rule: Rule | None = None

    session: str = ""  # where it was learned
    session_only: bool = False  # recalled nowhere else
    agent: str = ""
    quote: str = ""  # the words that it was learned from, if they are not its text
    thread: str = ""  # consecutive memories of one thread are context for each other

    author: str = ""
    reviewed: bool = True
    unvetted: bool = False  # learned by a release that took pasted text for the user's own
    deliberate: bool = False
    verified_at: float | None = None
    superseded_by: str | None = None
    pinned: bool = False  # it does not decay
    helpful: int = 0
    unhelpful: int = 0

    state: State = State.FRESH
    relevance: float = 1.0
    touches: int = 0
    key: int = 0  # unique in the store, never reused, and new whenever the text changes

    def flags(self, now: float) -> tuple[str, ...]:
        """What a reader should know before relying on it."""
        marks = {
            "STALE": self.verified_at is not None and now - self.verified_at >= STALE_SECONDS,
            "DELIBERATE": self.deliberate,
            "UNREVIEWED": not self.reviewed,
        }
        return tuple(name for name, applies in marks.items() if applies)

    @property
    def source(self) -> str:
        """The words that it was learned from."""
        return self.quote or self.text

    @property
    def is_standing(self) -> bool:
        """Whether it is a rule of the user's for any task, which belongs in a brief."""
        if self.kind not in self.STANDING_KINDS or self.superseded_by or self.session_only:
            return False
        is_own = self.kind != "decision" or self.origin not in (Origin.ACCEPTED, Origin.IMPORTED)
        return self.reviewed and (self.pinned or (is_own and not self.unvetted))

    def is_recallable(self, session: str = "") -> bool:
        if self.superseded_by or (self.session_only and self.session != session):
            return False
        return self.lasting or self.pinned or self.state is not State.ARCHIVED


@dataclass(frozen=True)
class MemoryEvent:
    """One line of a memory's history."""

    at: float
    memory: str  # its id
    what: str  # a state that it entered, or added, touched, merged, superseded, evicted, ...
    detail: str = ""
