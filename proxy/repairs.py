"""What to send next when the provider refuses a request, whatever carries it.

A refusal for size is met by compacting, and one for a signature by leaving out old thinking.
Failing that, Killick takes its edits back one kind at a time, ending with the request as it
arrived. The kind whose removal got it accepted is stopped for the rest of the conversation.
If nothing is accepted, the fault was not Killick's, and the conversation stays as it was.

A refusal that blames the account is relayed, unless the agent attests its requests. Killick never
alters that value, so the provider may disown an edited body, and is sent the original once.
"""

from collections.abc import Container, Iterator
from dataclasses import replace

from compaction.planner import Planned
from killick_core.background import fail_open
from killick_core.model.call import EDIT_STOPPED, SIGNATURE_REFUSED, Ending, Incident
from killick_core.model.plan import MARKERS, Plan, edit_label
from killick_core.model.view import forwarded_tokens
from proxy.commit import saved_or_held
from proxy.features.compactor import Compactor
from proxy.recorder import Received
from proxy.refusals import Refusal, RefusalCause
from proxy.request import Outgoing
from proxy.store.plan_store import PlanStore
from receipts.prices import terms_for

MOST_RESENDS = 7
LAST_RESORT = 4  # after so many resends the next is unedited, which may need repairs of its own
MOST_SHRINKS = 2
MAY_BE_TOO_LONG = 8000  # tokens of history; a refusal of less is not put down to size on a guess

_REMARKS = {
    RefusalCause.SIZE: "the provider refused the request as too long",
    RefusalCause.SIGNATURE: SIGNATURE_REFUSED,
    RefusalCause.ACCOUNT: "the provider refused the agent's login on an edited request",
    RefusalCause.UNKNOWN: "the provider refused the request, and accepted a changed one",
}


class Repairs:
    """The attempts at one call."""

    def __init__(self, first: Outgoing, store: PlanStore, compactor: Compactor) -> None:
        self._first = first
        self._incoming = first.incoming
        self._store = store
        self._compactor = compactor
        self._refused: list[bytes | None] = []
        self._causes: list[RefusalCause] = []
        self._shrinks = 0
        self._retreats = _retreats(first)

    def after(self, refused: Outgoing, refusal: Refusal) -> Outgoing | None:
        """The next attempt, committed, or None if there is nothing new to send. It may block."""
        incoming = self._incoming
        self._refused.append(refused.body)
        self._causes.append(refusal.cause)
        if incoming.document is None or incoming.call.partial or len(self._refused) > MOST_RESENDS:
            return None
        if RefusalCause.ACCOUNT in self._causes:
            may_be_ours = incoming.document.head.is_attested and refused.body is not None
            return self._attempt(refused, _unedited(self._first), ()) if may_be_ours else None
        for planned in self._candidates(refused, refusal):
            if attempt := self._attempt(refused, planned, unless=self._refused):
                return attempt
        return None

    def conclude(self, last: Outgoing, received: Received) -> Outgoing:
        """The attempt to put on record, given what the last one got."""
        first, incoming = self._first, self._incoming
        if not 200 <= received.status < 300:
            # If it got no answer, as when a refusal ends the socket, a retry goes on from there.
            if last.stored and received.ending is Ending.OK:
                return replace(first, stored=replace(last.stored, plan=first.committed.id))
            return replace(first, stored=last.stored)
        stopped = list(filter(incoming.position.before.plan.allows, last.plan.stopped))
        if stopped and incoming.is_planned:
            remark = f"{EDIT_STOPPED}: {', '.join(map(edit_label, stopped))}"
            incoming.incidents.append(Incident("repair", remark))
        elif last is not first:
            incoming.incidents.append(Incident("repair", _REMARKS[self._causes[0]]))
        return last

    def _attempt(
        self, refused: Outgoing, planned: Planned, unless: Container[bytes | None]
    ) -> Outgoing | None:
        incoming = self._incoming
        with fail_open("repair", incoming.incidents):
            attempt = replace(refused, planned=planned, observed=None).rendered()
            if attempt.body not in unless:
                return saved_or_held(self._store, attempt) if incoming.is_planned else attempt
        return None

    def _candidates(self, refused: Outgoing, refusal: Refusal) -> Iterator[Planned]:
        first, conversation = self._first, self._incoming.call.conversation
        if len(self._refused) > LAST_RESORT and None not in self._refused:
            self._retreats = iter(())
            yield _unedited(first)
        if refusal.cause is RefusalCause.SIZE:
            yield from self._shrunk(refused.plan, refusal.window)
        if refusal.cause is RefusalCause.SIGNATURE and self._may_have_voided_thinking(refused):
            plan = replace(refused.plan, thinking_from=len(conversation.messages))
            yield replace(refused.planned, plan=plan)
        for planned in self._retreats:  # noqa: UP028 (`yield from` would close it for good)
            yield planned
        history = forwarded_tokens(conversation, first.plan) - conversation.preamble.tokens
        if self._causes[0] is RefusalCause.UNKNOWN and history >= MAY_BE_TOO_LONG:
            yield from self._shrunk(first.plan, None)

    def _shrunk(self, plan: Plan, window: int | None) -> Iterator[Planned]:
        call = self._incoming.call
        only_observes = call.settings.compaction.mode == "observe" and plan.is_empty
        if only_observes or self._shrinks == MOST_SHRINKS:
            return
        self._shrinks += 1
        planned = Planned(plan)
        with fail_open("repair", self._incoming.incidents):
            if window and window < terms_for(call.billing, call.model, call.settings).window:
                self._store.windows.learn(call, window)
            situation = replace(self._incoming.situation, too_long=True)
            situation = replace(situation, window=window or situation.window)
            planned = self._compactor.compact(call, plan, situation)
        if planned.plan.epoch is not plan.epoch:
            yield replace(planned, plan=replace(planned.plan, stopped=plan.stopped))

    def _may_have_voided_thinking(self, refused: Outgoing) -> bool:
        plans = (self._incoming.position.before.plan, self._first.plan, refused.plan)
        edited = not all(plan.is_empty for plan in plans)
        signed = any(message.signatures for message in self._incoming.call.conversation.messages)
        return signed and (edited or self._incoming.may_have_lost_plan)


def _retreats(first: Outgoing) -> Iterator[Planned]:
    """What is new in this call goes first, as the provider has accepted all the rest.

    As a method it would form a cycle, which keeps each request until a garbage collection.
    """
    plan, accepted = first.plan, first.incoming.position.before.plan
    for kind in plan.edits_since(accepted) + [MARKERS] * first.adds_markers:
        plan = plan.reverting([kind], accepted)
        yield replace(first.planned, plan=plan.stopping([kind]))
    yield _unedited(first)


def _unedited(first: Outgoing) -> Planned:
    kinds = first.plan.edits_since(Plan()) + [MARKERS] * first.adds_markers
    return Planned(Plan(stopped=first.plan.stopped).stopping(kinds))
