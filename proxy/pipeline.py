"""A request's path: parse, locate, compact, inject, commit, forward, record.

`handle` runs on the event loop, and everything below it in a planning thread.
"""

import asyncio
import secrets
import threading
import time
from dataclasses import replace
from typing import Protocol

from compaction.planner import Planned
from killick_core.background import fail_open
from killick_core.model.call import Incident, Speaker
from killick_core.settings.live import LiveSettings
from proxy.dialects import Dialect
from proxy.dialects.render import render
from proxy.features import Feature, Situation
from proxy.features.capture import Capture
from proxy.features.compactor import Compactor
from proxy.features.knowledge import Knowledge
from proxy.features.recall import Recall
from proxy.http.routing import Arrival
from proxy.intake import Intake
from proxy.recorder import Received, Recorder
from proxy.refusals import Refusal
from proxy.request import Incoming, Outgoing
from proxy.store.requests import StoredRequest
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
        others = Knowledge(stores, settings), Capture(stores)
        self.features: list[Feature] = [self.compactor, self.recall, *others]  # in injection order
        self.pool = PlanningPool()
        self.recorder = Recorder(stores, settings, self.features)
        self._intake = Intake(stores.plans, settings)
        self._store = stores.plans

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
            # Not in the pool, whose threads might all be stuck in the same place.
            outgoing = await asyncio.to_thread(self._replay, dialect, arrival, body)
        finally:
            late.set()
        try:
            if not outgoing.answer:
                refusal = await transport.send(outgoing)
                if refusal and (repaired := await self.pool.run(self._repair, outgoing, refusal)):
                    await transport.send(outgoing := repaired)
                await transport.stream()
        finally:  # a call is recorded even if the client hangs up; counting tokens is free
            received = transport.received
            written = None if arrival.counts_tokens else self.recorder.record(outgoing, received)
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
            outgoing = special or self._inject(self._compact(outgoing))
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
                call, sent = incoming.call, plans.load(attempt.plan)
                if sent.plan.is_empty and call.settings.compaction.mode != "observe":
                    # It may have been too long, and the user may have set a limit since.
                    planned = self.compactor.compact(call, sent.plan, Situation())
                    if planned.plan.epoch:
                        return Outgoing(incoming, planned, sent)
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
            seen = self.compactor.compact(incoming.call, before, _situation(incoming))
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

    def _compact(self, outgoing: Outgoing) -> Outgoing:
        incoming = outgoing.incoming
        with fail_open("compaction", incoming.incidents):
            planned = self.compactor.compact(incoming.call, outgoing.plan, _situation(incoming))
            return replace(outgoing, planned=planned)
        return outgoing

    def _inject(self, outgoing: Outgoing) -> Outgoing:
        incoming, plan = outgoing.incoming, outgoing.plan
        for feature in self.features:
            with fail_open(type(feature).__name__.lower(), incoming.incidents):
                plan = plan.injecting(*feature.inject(incoming.call, plan))
        return replace(outgoing, planned=replace(outgoing.planned, plan=plan))

    def _commit(self, outgoing: Outgoing) -> Outgoing:
        """Render the plan, then store it. If either fails, the last committed plan is sent."""
        incoming = outgoing.incoming
        if incoming.is_planned:
            with fail_open("commit", incoming.incidents):
                return self._saved(_rendered(outgoing))
        outgoing = replace(Outgoing.replaying(incoming, outgoing.committed), answer=outgoing.answer)
        with fail_open("rendering", incoming.incidents):
            return _rendered(outgoing)
        return outgoing

    def _saved(self, outgoing: Outgoing) -> Outgoing:
        incoming, planned, plans = outgoing.incoming, outgoing.planned, self._store.plans
        call, position = incoming.call, incoming.position
        with self._store.database.transaction():
            sent = plans.save(planned.plan, outgoing.committed, planned.originals)
            seen = outgoing.observed and plans.save(outgoing.observed, position.observed_before, {})
            stored = StoredRequest(
                id=outgoing.stored.id if outgoing.stored else secrets.token_hex(8),
                parent=position.parent.id if position.parent else None,
                project=call.project_id,
                history=call.conversation.chain[-1],
                length=len(call.conversation.messages),
                session=call.session,
                named=incoming.named,
                thread=call.thread,
                private=call.private,
                at=call.at,
                plan=sent.id,
                observed=seen.id if seen else None,
                carried=planned.carried,
                token_scale=call.token_scale,
            )
            self._store.requests.save(stored)
        return replace(outgoing, committed=sent, stored=stored)

    def _repair(self, refused: Outgoing, refusal: Refusal) -> Outgoing | None:
        """Another attempt, or None if there is nothing new to send."""
        incoming, plan = refused.incoming, refused.plan
        messages = incoming.call.conversation.messages
        repaired = refused
        with fail_open("repair", incoming.incidents):
            if refusal.too_long:
                situation = replace(_situation(incoming), too_long=True, window=refusal.window)
                planned = self.compactor.compact(incoming.call, plan, situation)
                repaired = _rendered(replace(refused, planned=planned, observed=None))
            elif any(message.signatures for message in messages):
                plan = replace(plan, thinking_from=len(messages))
                planned = Planned(plan, refused.planned.carried)
                repaired = _rendered(replace(refused, planned=planned))
        if repaired.body == refused.body:
            return None
        if incoming.is_planned:
            # The committed plan is known to fail, so this one is sent even if it cannot be kept.
            with fail_open("commit", incoming.incidents):
                repaired = self._saved(repaired)
        cause = "as too long" if refusal.too_long else "for a thinking signature"
        incoming.incidents.append(Incident("repair", f"the provider refused the request {cause}"))
        return repaired


def _situation(incoming: Incoming) -> Situation:
    position = incoming.position
    situation = Situation(one_off=not position.may_be_continued)
    if not (parent := position.parent):
        return situation
    # If another request came after the parent, it warmed the cache at an unknown time.
    idle = max(0.0, incoming.call.at - parent.at) if position.follows_parent else None
    return replace(situation, idle_seconds=idle, carried=parent.carried)


def _rendered(outgoing: Outgoing) -> Outgoing:
    incoming, plan = outgoing.incoming, outgoing.plan
    if incoming.document is None or incoming.call.partial:
        return outgoing
    if plan.is_empty and not incoming.needs_markers:
        return replace(outgoing, body=None)
    body = render(incoming.document, plan, add_markers=incoming.needs_markers)
    return replace(outgoing, body=body)
