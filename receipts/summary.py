"""A receipt's headline figures: all that a hook, a status line or a list of sessions needs."""

import time
from dataclasses import dataclass

from receipts.entries import EventKind
from receipts.reading import Account

WARN_AT = 0.8  # of the size at which the agent would compact by itself


@dataclass(frozen=True)
class Observed:
    """What observe mode's plans would have saved. None of it was saved."""

    avoided_tokens: int
    saved_percent: float
    saved_usd: float | None


@dataclass(frozen=True)
class CacheLapse:
    """From this time, the next message pays to cache so many tokens again."""

    at: str
    tokens: int
    cost_usd: float | None  # of its input, unless it is compacted


@dataclass(frozen=True)
class Summary:
    sessions: list[str]
    projects: list[str]
    agents: list[str]
    models: list[str]
    sub_agents: int
    started_at: str | None
    ended_at: str | None
    requests: int
    compactions: int
    input_tokens: int
    output_tokens: int
    direct_input_tokens: int
    avoided_tokens: int
    avoided_percent: float
    cost_usd: float | None
    direct_cost_usd: float | None
    saved_usd: float | None
    saved_percent: float
    claims_nothing: bool
    subscription: bool
    unpriced_models: list[str]
    requests_without_dollars: int  # left out of the dollars, if there are any
    memories_recalled: int
    expansions: int
    observed: Observed | None
    warning: str | None
    cache_lapses: list[CacheLapse]  # of the latest call, in order


def summarise(account: Account) -> Summary:
    figures = account.figures
    side, expansions = account.tally(EventKind.SIDE_MODEL), account.tally(EventKind.EXPANSION)
    cost, direct_cost = _cost_of(account), direct_cost_of(account)
    direct_tokens = figures.direct_tokens - expansions.stored_tokens
    avoided = direct_tokens - figures.input_tokens - side.stored_tokens
    return Summary(
        sessions=account.sessions,
        projects=account.projects,
        agents=account.agents,
        models=account.models,
        sub_agents=account.sub_agents,
        started_at=None if account.started is None else iso_time(account.started),
        ended_at=None if account.ended is None else iso_time(account.ended),
        requests=figures.requests,
        compactions=figures.compactions,
        input_tokens=figures.input_tokens,
        output_tokens=figures.output,
        direct_input_tokens=direct_tokens,
        avoided_tokens=avoided,
        avoided_percent=percent_of(avoided, direct_tokens),
        cost_usd=account.usd(_cost_of),
        direct_cost_usd=account.usd(direct_cost_of),
        saved_usd=account.usd(lambda each: direct_cost_of(each) - _cost_of(each)),
        saved_percent=percent_of(direct_cost - cost, direct_cost),
        claims_nothing=cost == direct_cost and not avoided,
        subscription=figures.on_subscription > 0,
        unpriced_models=account.unpriced_models,
        requests_without_dollars=figures.requests - _requests_in_dollars(account),
        memories_recalled=account.tally(EventKind.RECALL).count,
        expansions=expansions.count,
        observed=_observed(account),
        warning=_warning(account),
        cache_lapses=[
            CacheLapse(iso_time(at), tokens, None if cost is None else cost / 1e9)
            for at, tokens, cost in account.lapses
        ],
    )


def _cost_of(account: Account) -> int:
    return account.figures.cost + account.tally(EventKind.SIDE_MODEL).cost


def direct_cost_of(account: Account) -> int:
    return account.figures.direct_cost - account.tally(EventKind.EXPANSION).cost


def percent_of(part: int, whole: int) -> float:
    return round(100 * part / whole, 4) if whole > 0 else 0.0


def iso_time(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def _requests_in_dollars(account: Account) -> int:
    figures = (account.billed or account).figures
    return 0 if figures.usd(0) is None else figures.requests


def _observed(account: Account) -> Observed | None:
    figures = account.figures
    if not figures.observed:
        return None
    usd = account.usd(lambda each: each.figures.observed_saving)
    return Observed(figures.observed_tokens, percent_of(figures.observed_saving, figures.cost), usd)


def _warning(account: Account) -> str | None:
    tokens, limit = account.history
    if not limit or tokens < WARN_AT * limit:
        return None
    return (
        f"The agent's own history is at {tokens / limit:.0%} of the size where it would compact, "
        "and it cannot see that. Compact it (/compact) before you resume without Killick."
    )
