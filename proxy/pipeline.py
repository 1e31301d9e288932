"""The request path: read, compact, inject, commit, render. It runs in a worker thread."""

import secrets
import threading
import time
from dataclasses import replace
from pathlib import Path

from killick_core.model.call import Incident, Speaker
from killick_core.model.plan import Plan
from killick_core.settings import Settings
from proxy.boundary import fail_open
from proxy.dialects import Dialect
from proxy.dialects.render import lacks_markers, render
from proxy.features import Feature, Situation
from proxy.features.accounting import Accounting
from proxy.features.capture import Capture
from proxy.features.compactor import Compactor
from proxy.features.knowledge import Knowledge
from proxy.features.recall import Recall
from proxy.flight import Draft, Flight
from proxy.http.routing import Arrival
from proxy.intake import Intake
from proxy.recorder import Recorder
from proxy.refusals import Refusal
from proxy.store.plans import Plans
from proxy.store.schema import open_database
from proxy.store.steps import SeenRequest, Steps

LOCK_WAIT_SECONDS = 2


class Pipeline:
    def __init__(self, home: Path, settings: Settings) -> None:
        self.compactor = Compactor(home, settings)
        self.recall = Recall(home, settings)
        # In the order in which they inject.
        self.features: list[Feature] = [
            self.compactor,
            self.recall,
            Knowledge(home, settings),
            Capture(home, settings),
        ]
        self._database = open_database(home, LOCK_WAIT_SECONDS)
        self._steps = Steps(self._database)
        self._plans = Plans(self._database)
        self.intake = Intake(home, settings, self._database, self._steps, self._plans)
        accounting = Accounting(home, settings)
        self.recorder = Recorder(self._database, self._steps, accounting, self.features)

    def prepare(
        self, dialect: Dialect, arrival: Arrival, body: bytes | None, late: threading.Event
    ) -> Flight:
        """Decide what to forward. Once `late` is set, the call has left without this."""
        started = time.perf_counter()
        flight = self.intake.receive(dialect, arrival, body)
        draft = self._draft(flight) if flight.is_planned else None
        if not late.is_set():
            self._dispatch(flight, draft)
        flight.planning_seconds = time.perf_counter() - started
        return flight

    def replay(self, dialect: Dialect, arrival: Arrival, body: bytes | None) -> Flight:
        """Only what is committed already, for when planning takes too long."""
        flight = self.intake.receive(dialect, arrival, body)
        flight.incidents.append(Incident("fail-open", "planning: it took too long"))
        self._dispatch(flight, self._unchanged(flight) if flight.is_planned else None)
        return flight

    def repair(self, flight: Flight, refusal: Refusal) -> bool:
        """Mend an edit that the provider refused, and say whether there is a new one to send."""
        refused = flight.body
        with fail_open("repair", flight.incidents):
            draft = self._mended(flight, refusal)
            flight.body = _render(flight, draft.plan)
            # The committed plan is known to fail, so this one is sent even if it cannot be kept.
            with fail_open("commit", flight.incidents):
                if flight.is_planned:
                    self._commit(flight, draft)
            flight.sent = replace(flight.sent, plan=draft.plan)
        if flight.body == refused:
            return False
        cause = "as too long" if refusal.too_long else "for a thinking signature"
        flight.incidents.append(Incident("repair", f"the provider refused the request {cause}"))
        return True

    def _mended(self, flight: Flight, refusal: Refusal) -> Draft:
        draft = self._unchanged(flight)
        if refusal.too_long:
            situation = replace(_situation(flight), too_long=True, window=refusal.window)
            decision = self.compactor.compact(flight.call, draft.plan, situation)
            return Draft(decision.plan, None, decision.carried, decision.originals)
        messages = flight.call.conversation.messages
        if not any(message.signatures for message in messages):
            return draft
        return replace(draft, plan=replace(draft.plan, thinking_from=len(messages)))

    def _draft(self, flight: Flight) -> Draft:
        draft = self._unchanged(flight)
        if flight.retried:
            with fail_open("plan store", flight.incidents):
                return self._again(flight, flight.retried)
        call = flight.call
        if call.settings.compaction.mode == "observe":
            with fail_open("compaction", flight.incidents):
                seen = self.compactor.compact(call, flight.observed_before.plan, _situation(flight))
                return replace(draft, observed=seen.plan, carried=seen.carried)
            return draft
        if call.speaker is Speaker.HUMAN and not flight.needs_stored_reply:
            with fail_open("short-circuit", flight.incidents):
                flight.answer = next(filter(None, (f.answer(call) for f in self.features)), None)
        if flight.answer:
            return draft
        with fail_open("compaction", flight.incidents):
            decision = self.compactor.compact(call, draft.plan, _situation(flight))
            draft = Draft(decision.plan, None, decision.carried, decision.originals)
        for feature in self.features:
            with fail_open(type(feature).__name__.lower(), flight.incidents):
                draft = replace(draft, plan=draft.plan.injecting(*feature.inject(call, draft.plan)))
        return draft

    def _again(self, flight: Flight, attempt: SeenRequest) -> Draft:
        flight.sent = self._plans.load(attempt.plan)
        plan, call = flight.sent.plan, flight.call
        if plan.is_empty and call.settings.compaction.mode != "observe":
            # If it was too long, no repair was made, and the user may have set a limit since.
            decision = self.compactor.compact(call, plan, Situation())
            if decision.plan.epoch:
                return Draft(decision.plan, None, decision.carried, decision.originals)
        observed = attempt.observed and self._plans.load(attempt.observed)
        return Draft(plan, observed.plan if observed else None, attempt.carried)

    def _unchanged(self, flight: Flight) -> Draft:
        last = flight.step or flight.parent
        return Draft(flight.sent.plan, flight.observed, last.carried if last else 0.0)

    def _dispatch(self, flight: Flight, draft: Draft | None) -> None:
        """Render the draft, then commit it. If either fails, the last committed plan is sent."""
        if draft:
            with fail_open("commit", flight.incidents):
                body = _render(flight, draft.plan)
                self._commit(flight, draft)
                flight.body = body
                return
        with fail_open("rendering", flight.incidents):
            flight.body = _render(flight, flight.sent.plan)

    def _commit(self, flight: Flight, draft: Draft) -> None:
        call = flight.call
        with self._database.transaction():
            sent = self._plans.save(draft.plan, flight.sent, draft.originals)
            observed = draft.observed and self._plans.save(
                draft.observed, flight.observed_before, {}
            )
            step = SeenRequest(
                id=flight.step.id if flight.step else secrets.token_hex(8),
                parent=flight.parent.id if flight.parent else None,
                project=call.project_id,
                history=call.conversation.chain[-1],
                length=len(call.conversation.messages),
                session=call.session,
                named=flight.named,
                thread=call.thread,
                private=call.private,
                at=call.at,
                plan=sent.id,
                observed=observed.id if observed else None,
                carried=draft.carried,
                token_scale=call.token_scale,
            )
            self._steps.save(step)
        flight.step, flight.sent, flight.observed = step, sent, draft.observed


def _situation(flight: Flight) -> Situation:
    situation = Situation(one_off=not flight.may_be_continued)
    if not (parent := flight.parent):
        return situation
    # A request since the parent's has warmed the cache, and nothing says when.
    idle = max(0.0, flight.call.at - parent.at) if flight.follows_parent else None
    return replace(situation, idle_seconds=idle, carried=parent.carried)


def _render(flight: Flight, plan: Plan) -> bytes | None:
    if flight.document is None or flight.call.partial:
        return None
    active = flight.call.settings.compaction.mode not in ("off", "observe")
    flight.added_markers = active and flight.may_be_continued and lacks_markers(flight.document)
    if plan.is_empty and not flight.added_markers:
        return None
    return render(flight.document, plan, add_markers=flight.added_markers)
