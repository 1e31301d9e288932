"""A request's path: parse, locate, compact, trim, inject, commit, forward, record.

`handle` runs on the event loop, and everything below it in a planning thread.
"""

import asyncio
import threading
import time
from dataclasses import replace
from typing import Protocol

from compaction.planner import Planned
from killick_core.background import fail_open
from killick_core.model.call import Incident, Speaker
from killick_core.model.plan import Plan
from killick_core.settings.live import LiveSettings
from proxy.commit import saved
from proxy.dialects import Dialect
from proxy.features import Feature
from proxy.features.brief import Briefs
from proxy.features.capture import Capture
from proxy.features.compactor import Compactor
from proxy.features.knowledge import Knowledge
from proxy.features.lifetimes import with_lifetimes
from proxy.features.recall import EmptyBanner, Recall
from proxy.features.setbacks import Setbacks
from proxy.features.standing import StandingContext
from proxy.http.routing import Arrival
from proxy.intake import Intake
from proxy.recorder import Received, Recorder
from proxy.refusals import Refusal
from proxy.repairs import Repairs
from proxy.request import Outgoing
from proxy.store.plans import StoredPlan
from proxy.stores import Stores
from proxy.workers import PlanningPool

USUAL_BYTES = 4 << 20


class Transport(Protocol):
    """Carries one call to the provider, and its reply to the client."""

    received: Received

    async def send(self, outgoing: Outgoing) -> Refusal | None:
        """Start an attempt. Returns the refusal, if it is one that a repair might mend."""

    async def stream(self) -> None:
        """Relay the last attempt's reply, but hold back its end until the call is recorded."""


class Pipeline:
    def __init__(self, stores: Stores, settings: LiveSettings) -> None:
        self.settings = settings
        self.compactor = Compactor(stores)
        self.recall = Recall(stores, settings)
        self._standing = StandingContext(stores)
        self._setbacks = Setbacks()
        self.features: list[Feature] = [  # in injection order
            self._setbacks,
            self.compactor,
            self._standing,
            Briefs(stores),
            self.recall,
            Knowledge(stores, settings),
            Capture(stores),
            EmptyBanner(self.recall),
        ]
        self.pool = PlanningPool()
        self.recorder = Recorder(stores, settings, self.features)
        self._intake = Intake(stores.plans, settings)
        self._store = stores.plans
        self._ledger = stores.ledger

    async def handle(
        self, dialect: Dialect, arrival: Arrival, body: bytes | None, transport: Transport
    ) -> Outgoing:
        """Take a call from start to end. `body` is None if it could not be decoded."""
        late = threading.Event()
        # A huge history takes longer to read, and would be refused if it were sent as it is.
        scale = max(1, len(body or b"") / USUAL_BYTES)
        try:
            async with asyncio.timeout(self.settings.current.server.planning_seconds * scale):
                outgoing = await self.pool.run(self._prepare, dialect, arrival, body, late)
        except TimeoutError:
            late.set()
            outgoing = await self.pool.run_apart(self._replay, dialect, arrival, body)
        finally:
            late.set()
        repairs = Repairs(outgoing, self._store, self.compactor)
        try:
            if not outgoing.answer:
                while refusal := await transport.send(outgoing):
                    if not (repaired := await self.pool.run(repairs.after, outgoing, refusal)):
                        break
                    outgoing = repaired
                await transport.stream()
        finally:  # a call is recorded even if the client hangs up; counting tokens is free
            received = transport.received
            outgoing = repairs.conclude(outgoing, received)
            written = None if arrival.wants_no_reply else self.recorder.record(outgoing, received)
        await self.recorder.wait_for(written)
        return outgoing

    def _prepare(
        self, dialect: Dialect, arrival: Arrival, body: bytes | None, late: threading.Event
    ) -> Outgoing:
        started = time.perf_counter()
        incoming = self._intake.locate(self._intake.parse(dialect, arrival, body))
        outgoing = Outgoing.replaying(incoming, incoming.position.before)
        if incoming.is_planned:
            special = self._retry(outgoing) or self._observe(outgoing) or self._answer(outgoing)
            outgoing = self._setbacks.heeded(special or self._edit(outgoing, arrival))
        elif incoming.document and not incoming.position.parent:
            outgoing = self._borrow(outgoing, arrival)
        if not late.is_set():  # otherwise the call has left without this plan
            outgoing = self._commit(outgoing)
        return replace(outgoing, planning_seconds=time.perf_counter() - started)

    def _replay(self, dialect: Dialect, arrival: Arrival, body: bytes | None) -> Outgoing:
        incoming = self._intake.locate(self._intake.parse(dialect, arrival, body))
        incoming.incidents.append(Incident("fail-open", "planning: it took too long"))
        return self._commit(Outgoing.replaying(incoming, incoming.position.before))

    def _retry(self, outgoing: Outgoing) -> Outgoing | None:
        """A request that comes again is sent as it was before."""
        incoming, plans = outgoing.incoming, self._store.plans
        if attempt := incoming.position.retried:
            with fail_open("plan store", incoming.incidents):
                sent = plans.load(attempt.plan)
                observed = plans.load(attempt.observed).plan if attempt.observed else None
                return Outgoing(incoming, Planned(sent.plan, attempt.carried), sent, observed)
        return None

    def _observe(self, outgoing: Outgoing) -> Outgoing | None:
        """Observe mode works out a plan, and does not send it."""
        incoming = outgoing.incoming
        if incoming.call.settings.compaction.mode != "observe":
            return None
        with fail_open("compaction", incoming.incidents):
            before = incoming.position.observed_before.plan
            seen = self.compactor.compact(incoming.call, before, incoming.situation)
            planned = Planned(outgoing.plan, seen.carried)
            return replace(outgoing, planned=planned, observed=seen.plan)
        return outgoing

    def _answer(self, outgoing: Outgoing) -> Outgoing | None:
        incoming = outgoing.incoming
        if incoming.call.speaker is Speaker.HUMAN and not incoming.needs_stored_reply:
            with fail_open("short-circuit", incoming.incidents):
                for feature in self.features:
                    if answer := feature.answer(incoming.call):
                        return replace(outgoing, answer=answer)
        return None

    def _edit(self, outgoing: Outgoing, arrival: Arrival) -> Outgoing:
        """Compact, trim, inject and retime. A stage that fails costs only its own edit."""
        incoming = outgoing.incoming
        call, incidents, planned = incoming.call, incoming.incidents, outgoing.planned
        if outgoing.allows("epoch"):
            with fail_open("compaction", incidents):
                planned = self.compactor.compact(call, planned.plan, incoming.situation)
        with fail_open("standing context", incidents):
            planned = self._standing.trim(incoming, arrival, planned)
        plan = planned.plan
        for feature in self.features if outgoing.allows("injections") else ():
            with fail_open(type(feature).__name__.lower(), incidents):
                plan = plan.injecting(*feature.inject(call, plan))
        with fail_open("cache lifetimes", incidents):
            plan = with_lifetimes(incoming, plan, self._ledger)
        return replace(outgoing, planned=replace(planned, plan=plan))

    def _borrow(self, outgoing: Outgoing, arrival: Arrival) -> Outgoing:
        incoming = outgoing.incoming
        with fail_open("standing context", incoming.incidents):
            plan = self._standing.borrowed(incoming, arrival)
            return Outgoing.replaying(incoming, StoredPlan(None, plan))
        return outgoing

    def _commit(self, outgoing: Outgoing) -> Outgoing:
        """Render the plan, then store it. If either fails, the last committed plan is sent."""
        incoming = outgoing.incoming
        if incoming.is_planned:
            with fail_open("commit", incoming.incidents):
                plan = outgoing.plan.heeding(outgoing.committed.plan)
                return saved(self._store, outgoing.with_plan(plan).rendered())
        outgoing = replace(Outgoing.replaying(incoming, outgoing.committed), answer=outgoing.answer)
        with fail_open("rendering", incoming.incidents):
            return outgoing.rendered()
        return outgoing.with_plan(Plan())  # it leaves as it came, and the receipt must say so
