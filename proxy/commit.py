"""Storing a request with its plan before it is sent, so that the next one finds both."""

import secrets
from dataclasses import replace

from killick_core.background import fail_open
from proxy.request import Outgoing
from proxy.store.dead_ends import erase_dead_ends
from proxy.store.plan_store import PlanStore
from proxy.store.plans import StoredPlan
from proxy.store.requests import StoredRequest


def saved(store: PlanStore, outgoing: Outgoing) -> Outgoing:
    planned, position = outgoing.planned, outgoing.incoming.position
    with store.database.transaction():
        sent = store.plans.save(planned.plan, outgoing.committed, planned.originals)
        observed = outgoing.observed
        seen = store.plans.save(observed, position.observed_before, {}) if observed else None
        store.requests.save(stored := _request(outgoing, sent, seen))
        conversation = outgoing.incoming.call.conversation
        if conversation.newest and not position.follows_parent:
            erase_dead_ends(store.database, stored, conversation)
    return replace(outgoing, committed=sent, stored=stored)


def saved_or_held(store: PlanStore, outgoing: Outgoing) -> Outgoing:
    """For a plan that must be sent even if it cannot be stored. It is then kept in memory."""
    with fail_open("commit", outgoing.incoming.incidents):
        return saved(store, outgoing)
    sent = store.plans.hold(outgoing.plan, outgoing.committed, outgoing.planned.originals)
    store.requests.hold(stored := _request(outgoing, sent, None))
    return replace(outgoing, committed=sent, stored=stored)


def _request(outgoing: Outgoing, sent: StoredPlan, seen: StoredPlan | None) -> StoredRequest:
    call, parent = outgoing.incoming.call, outgoing.incoming.position.parent
    return StoredRequest(
        id=outgoing.stored.id if outgoing.stored else secrets.token_hex(8),
        parent=parent.id if parent else None,
        project=call.project_id,
        history=call.conversation.chain[-1],
        length=len(call.conversation.messages),
        session=call.session,
        named=outgoing.incoming.named,
        thread=call.thread,
        private=call.private,
        at=call.at,
        plan=sent.id,
        observed=seen.id if seen else None,
        carried=outgoing.planned.carried,
        token_scale=call.token_scale,
    )
