"""Choosing how long Claude caches the standing context and the history.

Only the lifetimes of the agent's own markers change. No signature covers those, so the choice
can wait for a pause, when the cache has to be written again anyway.
"""

from dataclasses import replace

from killick_core.model.call import Call
from killick_core.model.plan import Plan
from killick_core.model.usage import FIVE_MINUTES, ONE_HOUR
from proxy.request import Incoming
from receipts.direct import head_of
from receipts.ledger import Ledger
from receipts.lifetimes import hour_pays, stake_of
from receipts.price_list import version_of
from receipts.prices import plain_name, terms_for
from receipts.reading import Scope, read_account, read_pause, read_pauses

LEAST_STANDING_TOKENS = 4096  # some models cache nothing shorter
FAMILY = "claude-"  # of models, whichever agent calls them
FIRST_WITH_AN_HOUR = (4, 5)  # clouds refuse the marker on some older models


def with_lifetimes(incoming: Incoming, plan: Plan, ledger: Ledger) -> Plan:
    call, parent = incoming.call, incoming.position.parent
    asked = call.conversation.preamble.cache_ttl  # by the marker that ends the standing context
    is_active = call.settings.compaction.mode != "off" and incoming.dialect.takes_markers
    before = incoming.position.before.plan
    standing, history = before.standing_ttl, before.history_ttl
    if parent is None or call.at - parent.at > FIVE_MINUTES:
        history = FIVE_MINUTES if call.settings.cache.history == "5m" else 0
        standing = ONE_HOUR if is_active and _wants_hour(call, before, ledger) else 0
    # The agent may change its own markers, or its model, at any call.
    standing *= is_active and _may_have_hour(call)
    history *= is_active and asked == ONE_HOUR and _history_has_hour(incoming)
    if (standing, history) == (plan.standing_ttl, plan.history_ttl):
        return plan
    return replace(plan, standing_ttl=standing, history_ttl=history)


def _may_have_hour(call: Call) -> bool:
    name, preamble = plain_name(call.model.lower()), call.conversation.preamble
    return (
        preamble.cache_ttl == FIVE_MINUTES
        and not (call.subscription or call.thread)
        and name.startswith(FAMILY)
        and version_of(name) >= FIRST_WITH_AN_HOUR
        and preamble.tokens >= LEAST_STANDING_TOKENS
    )


def _history_has_hour(incoming: Incoming) -> bool:
    messages = reversed(incoming.call.conversation.messages)
    return next(filter(None, (message.cache_ttl for message in messages)), None) == ONE_HOUR


def _wants_hour(call: Call, plan: Plan, ledger: Ledger) -> bool:
    choice = call.settings.cache.standing
    if choice != "auto" or not _may_have_hour(call):
        return choice == "1h"
    pause = read_pause(ledger, head_of(call), call.at)
    if pause <= (plan.standing_ttl or FIVE_MINUTES):
        return bool(plan.standing_ttl)  # the entry is still there, with the lifetime that it has
    earlier = read_pauses(ledger, call.agent)
    if any(each.hour_failed and each.model == call.model for each in earlier):
        return False
    terms = terms_for(call.billing, call.model, call.settings)
    so_far = read_account(ledger, Scope(session=call.session)).figures
    return hour_pays(pause, earlier, terms, stake_of(call, so_far, terms))
