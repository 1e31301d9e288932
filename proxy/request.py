"""The values that the pipeline passes on: what arrived, where it stands, and what is sent."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from compaction.planner import Planned
from killick_core.model.call import Call, Incident
from killick_core.model.plan import MARKERS, Plan
from proxy.dialects import Dialect
from proxy.dialects.document import Document
from proxy.dialects.render import lacks_markers, render
from proxy.features import Situation
from proxy.store.plans import StoredPlan
from proxy.store.requests import StoredRequest


@dataclass(frozen=True)
class Position:
    """Where a request stands in its conversation."""

    parent: StoredRequest | None = None  # the latest earlier request that is on record
    before: StoredPlan = field(default_factory=StoredPlan)  # the plan that the parent was sent with
    observed_before: StoredPlan = field(default_factory=StoredPlan)  # observe mode's own plan
    retried: StoredRequest | None = None  # an attempt at this same request, with no whole reply
    # False if the history's last reply answered a request that is not on record, like a side one.
    follows_parent: bool = False
    may_be_continued: bool = False  # so caching it is worth the price
    store_failed: bool = False
    window: int | None = None  # the model's, if a refusal has stated it


@dataclass(frozen=True)
class Incoming:
    dialect: Dialect
    call: Call
    document: Document | None  # None if the body is unreadable, or Killick is switched off
    named: bool  # the agent itself named the session
    incidents: list[Incident]  # the call's log, to which every stage appends
    position: Position = field(default_factory=Position)

    @property
    def is_planned(self) -> bool:
        """Whether this call may change the plan. The others only replay it."""
        return self.document is not None and not (self.call.speaker.is_side or self.call.partial)

    @property
    def needs_stored_reply(self) -> bool:
        """Whether the client may cite this reply's id to the provider, so it cannot be ours."""
        return self.document is not None and self.dialect.stores_replies(self.document.field)

    @cached_property
    def needs_markers(self) -> bool:
        """Whether Killick should add cache markers, because the client set none."""
        is_active = self.call.settings.compaction.mode not in ("off", "observe")
        wanted = is_active and self.position.may_be_continued
        return wanted and self.document is not None and lacks_markers(self.document)

    @property
    def situation(self) -> Situation:
        position = self.position
        situation = Situation(window=position.window, one_off=not position.may_be_continued)
        if not (parent := position.parent):
            return situation
        # If another request came after the parent, it warmed the cache at an unknown time.
        idle = max(0.0, self.call.at - parent.at) if position.follows_parent else None
        return replace(situation, idle_seconds=idle, carried=parent.carried)

    @property
    def may_have_lost_plan(self) -> bool:
        """Thinking in an unknown history may be signed against edits that were since erased."""
        if self.position.store_failed:
            return True
        unknown = self.position.parent is None and self.call.settings.compaction.mode != "observe"
        return unknown and any(m.signatures for m in self.call.conversation.messages)


@dataclass(frozen=True)
class Outgoing:
    """One attempt at a call. Each stage returns a new one, and so does a repair."""

    incoming: Incoming
    planned: Planned
    committed: StoredPlan  # the latest plan in the store, which `planned` builds on
    observed: Plan | None = None  # in observe mode, the plan that would have been sent
    answer: str | None = None  # a reply of Killick's own, so nothing is sent
    body: bytes | None = None  # None for the bytes that arrived
    stored: StoredRequest | None = None  # set by the commit
    planning_seconds: float = 0.0

    @classmethod
    def replaying(cls, incoming: Incoming, committed: StoredPlan) -> "Outgoing":
        """A committed plan, with no new edit."""
        parent = incoming.position.parent
        return cls(incoming, Planned(committed.plan, parent.carried if parent else 0.0), committed)

    @property
    def plan(self) -> Plan:
        return self.planned.plan

    @property
    def adds_markers(self) -> bool:
        return self.incoming.needs_markers and self.plan.allows(MARKERS)

    def allows(self, kind: str) -> bool:
        """Whether this conversation may have new edits of a kind: a field of `Plan`."""
        return self.committed.plan.allows(kind)

    def with_plan(self, plan: Plan) -> "Outgoing":
        return replace(self, planned=replace(self.planned, plan=plan))

    def rendered(self) -> "Outgoing":
        document = self.incoming.document
        if document is None or self.incoming.call.partial:
            return self
        if self.plan.is_empty and not self.adds_markers:
            return replace(self, body=None)
        return replace(self, body=render(document, self.plan, add_markers=self.adds_markers))
