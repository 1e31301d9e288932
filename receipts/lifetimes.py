"""Cache lifetimes: whether an hour pays, what a changed lifetime saved, and when a cache lapses.

A **pause** is the time since any call last had the same model and standing context. An hour's
cache bridges a pause of five minutes to an hour, and costs more each time that it is written.
"""

from collections.abc import Sequence
from dataclasses import replace

from killick_core.model.call import Call, Outcome
from killick_core.model.standing import trims_in
from killick_core.model.usage import FIVE_MINUTES, ONE_HOUR, Terms, Usage
from receipts.direct import Counterfactual, Trace, head_of, in_reach
from receipts.entries import Figures, Lapse, Pause
from receipts.prices import Tariff

PRIOR_WEIGHT = 6  # pauses
PRIOR_AFTER_PAUSE = 0.65  # someone who came back within the hour usually does so again
PRIOR_AT_START = 0.5
# A session that ends soon bears the whole premium. Short of these odds, that must be a small part
# of what the session has cost already.
GOOD_ODDS, MOST_AT_STAKE = 0.75, 0.05
SIZE_DOUBT = 1.25  # the provider's count of the standing context, at most, over Killick's estimate


def is_bridged(pause: float) -> bool:
    return FIVE_MINUTES < pause <= ONE_HOUR


def hour_pays(pause: float, earlier: Sequence[Pause], terms: Terms, stake: float) -> bool:
    """Whether to write the standing context for an hour, after this pause.

    The odds are how often the user's earlier pauses of the same kind, newest first, were followed
    by one that an hour would have bridged.
    """
    resumed = is_bridged(pause)
    following: dict[str, float] = {}
    won, tried = PRIOR_WEIGHT * (PRIOR_AFTER_PAUSE if resumed else PRIOR_AT_START), PRIOR_WEIGHT
    for each in earlier:
        if is_bridged(each.seconds) == resumed:
            won += is_bridged(following.get(each.head, 0))
            tried += 1
        following[each.head] = each.seconds
    odds = won / tried
    gain, premium = terms.write - terms.read, terms.write_1h - terms.write
    is_cheap_bet = resumed and stake <= MOST_AT_STAKE
    return odds * gain > (1 - odds) * premium and (odds >= GOOD_ODDS or is_cheap_bet)


def stake_of(call: Call, so_far: Figures, terms: Terms) -> float:
    """The premium for an hour, as a share of the session's direct input bill with this call."""
    premium = call.token_scale * call.conversation.preamble.tokens * (terms.write_1h - terms.write)
    written = so_far.direct_tokens - so_far.direct_cache_read
    written += round(call.token_scale * call.conversation.tokens)
    return premium / (written * terms.write + so_far.direct_cache_read * terms.read)


def hour_failed(outcome: Outcome, usage: Usage) -> bool:
    """Whether the route refused a one-hour marker, or wrote the entry for five minutes anyway."""
    plan = outcome.plan
    ignored = usage.cache_write and not (usage.cache_write_1h or usage.cache_read)
    return bool(plan.standing_ttl and ignored) or not plan.allows("standing_ttl")


def with_agents_lifetimes(
    outcome: Outcome, usage: Usage, last: Trace | None, pause: float
) -> Usage:
    """What the forwarded request would have used, had its markers kept their own lifetimes."""
    call, plan = outcome.call, outcome.plan
    written, read = usage.cache_write + usage.cache_write_1h, usage.cache_read
    if plan.standing_ttl:
        standing = call.token_scale * call.conversation.preamble.tokens
        # If the history was read too, its five minutes had not quite run out.
        lost = read if is_bridged(pause) and read <= SIZE_DOUBT * standing else 0
        return replace(usage, cache_read=read - lost, cache_write=written + lost, cache_write_1h=0)
    if plan.history_ttl:
        kept = 0
        if last and is_bridged(call.at - last.at) and last.head == head_of(call):
            extends = not outcome.compacted and in_reach(outcome, last)
            kept = min(max(last.sent - usage.fresh - read, 0), written) if extends else 0
        return replace(usage, cache_read=read + kept, cache_write=0, cache_write_1h=written - kept)
    return usage


def lapses_after(
    outcome: Outcome, usage: Usage, found: Counterfactual, tariff: Tariff
) -> list[Lapse]:
    """When the history's cache ends, and then the standing context's. Empty if nobody says."""
    call, plan, terms = outcome.call, outcome.plan, tariff.terms
    is_stated = terms.ttl_seconds > FIVE_MINUTES or (call.billing.expires_on_time and tariff.priced)
    if not (is_stated and found.cache.caches):
        return []
    history_ttl = plan.history_ttl or found.cache.lifetime
    standing_ttl = plan.standing_ttl or call.conversation.preamble.cache_ttl or history_ttl
    trims = trims_in(call.conversation, plan.standing)
    size = found.trace.sent + usage.output - round(found.scale * sum(t.saved for t in trims))
    trimmed = round(found.scale * sum(trim.saved for trim in trims if trim.in_preamble))
    standing, rates = min(found.cache.preamble - trimmed, size), tariff.rates(size)

    def writing(tokens: int, ttl: float) -> float:
        is_long = ttl >= ONE_HOUR > terms.ttl_seconds
        return tokens * (rates.cache_write_1h if is_long else rates.cache_write)

    def lapse(ttl: float, tokens: int, standing_cost: float) -> Lapse:
        cost = round(1000 * (standing_cost + writing(size - standing, history_ttl)))
        return Lapse(
            call.at + ttl, tokens, cost if tariff.priced and not call.subscription else None
        )

    everything = lapse(max(standing_ttl, history_ttl), size, writing(standing, standing_ttl))
    if standing_ttl <= history_ttl:
        return [everything]
    return [lapse(history_ttl, size - standing, standing * rates.cache_read), everything]
