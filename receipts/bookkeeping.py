"""From a finished call to its entry in the ledger."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec

from killick_core.agents import agent_named
from killick_core.model.call import Call, Ending, Outcome
from killick_core.model.conversation import Conversation, Role
from killick_core.model.plan import Plan
from killick_core.model.usage import Usage
from receipts.direct import Counterfactual, Trace, estimate, head_of, unreported_usage
from receipts.entries import CallEntry, Figures
from receipts.events import events_of, still_seen
from receipts.ledger import Ledger
from receipts.lifetimes import hour_failed, lapses_after, with_agents_lifetimes
from receipts.prices import Tariff, tariff_for
from receipts.reading import read_pause
from receipts.standing import StandingShare

_TRACES = msgspec.json.Decoder(Trace)


def enter(ledger: Ledger, outcome: Outcome) -> None:
    call = outcome.call
    with ledger.database.transaction():
        stored = ledger.trace_of(call.session, _earlier_requests(call.conversation))
        pause = read_pause(ledger, head_of(call), call.at)
        entry = entry_for(outcome, _TRACES.decode(stored) if stored else None, pause)
        ledger.record(entry, list(events_of(outcome, ledger)))
        if outcome.compacted:
            ledger.restate(call.session, still_seen(call.conversation, outcome.plan))


def entry_for(outcome: Outcome, last: Trace | None, pause: float) -> CallEntry:
    call, usage = outcome.call, outcome.usage
    service = usage.service if usage else ""
    tariff = tariff_for(call.billing, call.model, call.settings, call.at, service)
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
    is_whole = call.conversation.messages and not call.partial
    if usage is None and is_whole and outcome.ending is Ending.OK:
        usage = unreported_usage(outcome, last, tariff.terms)
        entry = replace(entry, figures=entry.figures._replace(estimated=1))
    if usage is None:
        return entry
    own = replace(usage, service="", advice=())
    if is_whole and own.input:
        share = StandingShare(outcome, own, tariff, pause)
        entry = replace(entry, figures=_paid(entry.figures, share.whole, tariff), pause=pause)
        entry = share.applied(_modelled(entry, outcome, share.whole, last, tariff))
    else:
        entry = replace(entry, figures=_paid(entry.figures, own, tariff))
    for model, advice in usage.advice:
        tariff = tariff_for(call.billing, model or call.model, call.settings, call.at)
        entry = replace(entry, figures=_paid(entry.figures, advice, tariff))
    return entry


def _modelled(
    entry: CallEntry, outcome: Outcome, usage: Usage, last: Trace | None, tariff: Tariff
) -> CallEntry:
    call, figures = outcome.call, entry.figures
    usual = with_agents_lifetimes(outcome, usage, last, entry.pause)
    found = estimate(outcome, usual, last, tariff.terms)
    limit = agent_named(call.agent).compacts_at(tariff.terms.window)
    if found.cache.went_cold and last:
        figures = figures._replace(cold_gaps=1, cold_tokens=max(last.sent - usage.cache_read, 0))
    if outcome.plan.epoch and (found.trace.direct > limit or found.trace.outlived):
        figures = figures._replace(past_limit=1)
    else:
        if found.direct != usual:
            figures = _compared(figures, usual, found, last or Trace(), tariff)
        if usual != usage:
            figures = _with_lifetimes(figures, outcome.plan, usual, found, tariff)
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
        head=found.trace.head,
        hour_failed=hour_failed(outcome, usage),
        lapses=msgspec.json.encode(lapses_after(outcome, usage, found, tariff)).decode(),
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
    answered = ending is Ending.ANSWERED
    billed = answered or (usage is not None and usage.input + usage.output > 0)
    return Figures(
        requests=1,
        failed=ending is Ending.FAILED,
        cancelled=ending is Ending.CANCELLED,
        answered=answered,
        missing_usage=not billed and ending is not Ending.FAILED,
        unpriced=answered and not tariff.priced,
        on_subscription=outcome.call.subscription,
        compactions=outcome.compacted and outcome.plan.epoch is not None,
        planning_micros=round(1e6 * outcome.planning_seconds),
    )


def _paid(figures: Figures, usage: Usage, tariff: Tariff) -> Figures:
    """With this usage added to both sides, so that no saving is claimed for it."""
    cost = tariff.cost(usage)
    return figures._replace(
        unpriced=figures.unpriced or (usage != Usage() and not tariff.priced),
        fresh=figures.fresh + usage.fresh,
        cache_read=figures.cache_read + usage.cache_read,
        cache_write=figures.cache_write + usage.cache_write,
        cache_write_1h=figures.cache_write_1h + usage.cache_write_1h,
        output=figures.output + usage.output,
        cost=figures.cost + cost,
        direct_tokens=figures.direct_tokens + usage.input,
        direct_cache_read=figures.direct_cache_read + usage.cache_read,
        direct_cost=figures.direct_cost + cost,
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
    edits, saved = found.trace.edits, unedited - tariff.cost(usage)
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


def _with_lifetimes(
    figures: Figures, plan: Plan, usual: Usage, found: Counterfactual, tariff: Tariff
) -> Figures:
    saved = tariff.cost(usual) - figures.cost
    return figures._replace(
        direct_cache_read=found.direct.cache_read,
        direct_cost=tariff.cost(found.direct),
        by_standing_lifetime=saved if plan.standing_ttl else 0,
        by_history_lifetime=0 if plan.standing_ttl else saved,
    )


def _uncached_price(usage: Usage, tariff: Tariff) -> float:
    """What this call paid for a token that was not in the cache, in dollars a million."""
    rates, uncached = tariff.rates(usage.input), replace(usage, cache_read=0, output=0)
    return rates.cost(uncached) / 1000 / uncached.input if uncached.input else rates.cache_write
