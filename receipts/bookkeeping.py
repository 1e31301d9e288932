"""From a finished call to its entry in the ledger."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from killick_core.agents import agent_named
from killick_core.model.call import Call, Ending, Outcome
from killick_core.model.conversation import Conversation, Role
from killick_core.model.usage import Usage
from receipts.direct import Counterfactual, Trace, estimate
from receipts.entries import CallEntry, Figures
from receipts.events import events_of, still_seen
from receipts.ledger import Ledger
from receipts.prices import Tariff, tariff_for

_TRACES = msgspec.json.Decoder(Trace)


def enter(ledger: Ledger, outcome: Outcome) -> None:
    call = outcome.call
    with ledger.database.transaction():
        stored = ledger.trace_of(call.session, _earlier_requests(call.conversation))
        entry = entry_for(outcome, _TRACES.decode(stored) if stored else None)
        ledger.record(entry, list(events_of(outcome, ledger)))
        if outcome.compacted:
            ledger.restate(call.session, still_seen(call.conversation, outcome.plan))


def entry_for(outcome: Outcome, last: Trace | None) -> CallEntry:
    call, usage = outcome.call, outcome.usage
    tariff = tariff_for(call.billing, call.model, call.settings, call.at)
    entry = CallEntry(
        at=call.at,
        session=call.session,
        figures=_counts(outcome, tariff),
        thread=call.thread,
        project=call.project_id,
        run=call.run,
        agent=call.agent,
        model=call.model,
        side=call.speaker.is_side,
    )
    if outcome.ending is Ending.ANSWERED:
        return replace(entry, figures=_answered(entry.figures, call, last, tariff))
    if usage is None:
        return entry
    entry = replace(entry, figures=_paid(entry.figures, usage, tariff))
    if call.partial or not call.conversation.messages or not usage.input:
        return entry
    return _modelled(entry, outcome, usage, last, tariff)


def _modelled(
    entry: CallEntry, outcome: Outcome, usage: Usage, last: Trace | None, tariff: Tariff
) -> CallEntry:
    call, figures = outcome.call, entry.figures
    found = estimate(outcome, usage, last, tariff.terms)
    limit = agent_named(call.agent).compacts_at(tariff.terms.window)
    if found.cache.went_cold and last:
        figures = figures._replace(cold_gaps=1, cold_tokens=max(last.sent - usage.cache_read, 0))
    if outcome.plan.epoch and found.trace.direct > limit:
        figures = figures._replace(past_limit=1)
    elif found.direct != usage:
        figures = _compared(figures, usage, found, last or Trace(), tariff)
    if outcome.observed is not None:
        figures = figures._replace(
            observed=1,
            observed_tokens=usage.input - found.observed.input,
            observed_saving=figures.cost - tariff.cost(found.observed),
        )
    return replace(
        entry,
        figures=figures,
        history_tokens=found.trace.direct,
        # Until Killick compacts, the agent sees its true size and looks after itself.
        history_limit=limit if outcome.plan.epoch else 0,
        token_cost=round(1000 * _uncached_price(usage, tariff)),
        chain=call.conversation.chain[-1],
        trace=msgspec.json.encode(found.trace).decode(),
    )


def _earlier_requests(conversation: Conversation) -> Iterator[bytes]:
    """Every history that the agent can have sent on the way to this one, the longest first."""
    messages = conversation.messages
    for at in reversed(range(len(messages))):
        if at == len(messages) - 1 or messages[at + 1].role is Role.ASSISTANT:
            yield conversation.chain[at]


def _counts(outcome: Outcome, tariff: Tariff) -> Figures:
    ending, usage = outcome.ending, outcome.usage
    # Some gateways fill in zeros when they have no counts. No real call is that small.
    billed = usage not in (None, Usage()) or ending is Ending.ANSWERED
    return Figures(
        requests=1,
        failed=ending is Ending.FAILED,
        cancelled=ending is Ending.CANCELLED,
        answered=ending is Ending.ANSWERED,
        missing_usage=not billed and ending is not Ending.FAILED,
        unpriced=billed and not tariff.priced,
        on_subscription=outcome.call.subscription,
        compactions=outcome.compacted and outcome.plan.epoch is not None,
        planning_micros=round(1e6 * outcome.planning_seconds),
    )


def _paid(figures: Figures, usage: Usage, tariff: Tariff) -> Figures:
    """With the reported usage as the direct call's too, so that no saving is claimed."""
    cost = tariff.cost(usage)
    return figures._replace(
        **vars(usage),
        cost=cost,
        direct_tokens=usage.input,
        direct_cache_read=usage.cache_read,
        direct_cost=cost,
    )


def _answered(figures: Figures, call: Call, last: Trace | None, tariff: Tariff) -> Figures:
    """The least that the spared call would have cost: a cached read of the history before it."""
    tokens = last.direct if last else 0
    if tokens > agent_named(call.agent).compacts_at(tariff.terms.window):
        return figures._replace(past_limit=1)
    cost = tariff.cost(Usage(cache_read=tokens))
    return figures._replace(
        direct_tokens=tokens, direct_cache_read=tokens, direct_cost=cost, by_answers=cost
    )


def _compared(
    figures: Figures, usage: Usage, found: Counterfactual, last: Trace, tariff: Tariff
) -> Figures:
    """With the direct call's side, and the difference shared out among its causes, exactly."""
    unedited, without_expansions, direct = map(
        tariff.cost, (found.unedited, found.without_expansions, found.direct)
    )
    edits, saved = found.trace.edits, unedited - figures.cost
    new_price = _uncached_price(usage, tariff)
    old_price = tariff.rates(usage.input).cache_read if found.cache.warm else new_price

    def cost_of(tokens: float, price: float) -> int:
        return round(1000 * found.scale * tokens * price)

    old = min(last.edits.injected, edits.injected)
    injections = -cost_of(old, old_price) - cost_of(edits.injected - old, new_price)
    summaries = -cost_of(edits.summaries, old_price)
    if not edits.epoch and not edits.summaries:
        injections = saved
    rewrites = 0
    if found.rewritten and found.cache.warm:
        shrunk = round(1000 * (found.unedited.input - usage.input) * old_price)
        rewrites = min(saved - shrunk + cost_of(edits.injected - old, new_price - old_price), 0)
    return figures._replace(
        direct_tokens=found.direct.input,
        direct_cache_read=found.direct.cache_read,
        direct_cost=direct,
        by_compaction=saved - injections - summaries - rewrites,
        by_summaries=summaries,
        by_injections=injections,
        by_rewrites=rewrites,
        by_expansions=without_expansions - unedited,
        by_markers=direct - without_expansions,
    )


def _uncached_price(usage: Usage, tariff: Tariff) -> float:
    """What this call paid for a token that was not in the cache, in dollars a million."""
    rates, uncached = tariff.rates(usage.input), replace(usage, cache_read=0, output=0)
    return rates.cost(uncached) / 1000 / uncached.input if uncached.input else rates.cache_write
