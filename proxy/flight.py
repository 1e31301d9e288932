"""A call on its way through the pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from killick_core.model.call import Call, Incident
from killick_core.model.plan import Plan
from proxy.dialects import Dialect
from proxy.dialects.document import Document
from proxy.store.plans import StoredPlan
from proxy.store.steps import SeenRequest


@dataclass(frozen=True)
class Draft:
    """What Killick means to send. It counts only once it is committed."""

    plan: Plan
    observed: Plan | None = None
    carried: float = 0.0
    originals: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Flight:
    dialect: Dialect
    call: Call
    named: bool = False  # the agent itself named the session
    document: Document | None = None  # None if the request is unreadable, or switched off
    incidents: list[Incident] = field(default_factory=list)

    # Where the conversation was
    parent: SeenRequest | None = None
    before: StoredPlan = field(default_factory=StoredPlan)
    observed_before: StoredPlan = field(default_factory=StoredPlan)
    retried: SeenRequest | None = None  # an attempt at this very request, which got no whole reply
    store_failed: bool = False
    may_be_continued: bool = False  # so that caching it is worth the price

    # What is sent
    step: SeenRequest | None = None
    sent: StoredPlan = field(default_factory=StoredPlan)
    observed: Plan | None = None
    added_markers: bool = False
    body: bytes | None = None  # None for the bytes that arrived
    answer: str | None = None
    planning_seconds: float = 0.0

    @property
    def is_planned(self) -> bool:
        """Whether this call may change the plan. The others only replay it."""
        return self.document is not None and not (self.call.speaker.is_side or self.call.partial)

    @property
    def follows_parent(self) -> bool:
        """If not, the last reply was to a request that left no step, such as a side request."""
        return self.parent is not None and self.parent.length >= self.call.conversation.newest - 1

    @property
    def needs_stored_reply(self) -> bool:
        """Whether the client may name this reply to the provider, which cannot know one of ours."""
        return self.document is not None and self.dialect.stores_replies(self.document.field)

    @property
    def may_have_lost_plan(self) -> bool:
        """Thinking in an unknown history may be signed against edits that were since erased."""
        if self.store_failed:
            return True
        is_unknown = self.parent is None and self.call.settings.compaction.mode != "observe"
        return is_unknown and any(m.signatures for m in self.call.conversation.messages)
