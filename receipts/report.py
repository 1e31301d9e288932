"""The receipt: one pure function from the ledger's sums to what is claimed.

A receipt's fields are those of `killick receipt --json`.
"""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from receipts.entries import Kind
from receipts.ledger import Ledger
from receipts.reading import Account, Detail, Scope, Tally, read_account, read_detail

if TYPE_CHECKING:
    from killick.settings import Settings

WARN_AT = 0.8  # of the size at which the agent would compact by itself
FORECAST_AFTER_SECONDS = 600


@dataclass(frozen=True)
class Cause:
    cause: str
    percent: float  # of the direct bill; negative if it cost money
    usd: float | None


@dataclass(frozen=True)
class Sink:
    label: str
    raw_tokens: int
    stored_tokens: int  # what the model still sees of it


@dataclass(frozen=True)
class Repeat:
    label: str
    count: int


@dataclass(frozen=True)
class Hygiene:
    unchanged_rereads: int
    most_reread: list[Repeat]
    oversized_reads: int
    redirected_reads: int
    repeated_failures: int
    most_failed: list[Repeat]
    cold_gaps: int
    cold_tokens: int


@dataclass(frozen=True)
class Integrity:
    fail_opens: int
    repairs: int
    incidents: list[Repeat]
    missing_usage: int
    failed: int
    cancelled: int
    past_agent_limit: int
    trimmed: bool


@dataclass(frozen=True)
class Observed:
    """What observe mode's plans would have saved. None of it was saved."""

    avoided_tokens: int
    saved_percent: float
    saved_usd: float | None


@dataclass(frozen=True)
class Forecast:
    stretch: float  # how many times as long the subscription's allowance lasts
    hours_left: float | None
    direct_hours_left: float | None


@dataclass(frozen=True)
class Lifetime:
    sessions: int
    requests: int
    avoided_tokens: int
    saved_percent: float
    saved_usd: float | None
    expansions: int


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
    memories_recalled: int
    expansions: int
    observed: Observed | None
    warning: str | None


@dataclass(frozen=True)
class Receipt(Summary):
    usage: dict[str, int]  # the provider's input tokens, by price category
    direct_cache_read_tokens: int
    side_model_tokens: int
    causes: list[Cause]
    sinks: list[Sink]
    hygiene: Hygiene
    integrity: Integrity
    forecast: Forecast | None
    lifetime: Lifetime


def receipt_for(home: Path, settings: "Settings", scope: Scope) -> Receipt | None:
    """The receipt for a scope as the ledger has it now, unless it has no calls."""
    ledger = Ledger(home)
    try:
        account = read_account(ledger, scope)
        if not account.figures.requests:
            return None
        detail, lifetime = read_detail(ledger, scope), read_account(ledger, Scope())
    finally:
        ledger.close()
    return build_receipt(account, detail, lifetime, settings.receipts.allowance_tokens)


def build_receipt(
    account: Account, detail: Detail, lifetime: Account, allowance_tokens: int | None = None
) -> Receipt:
    figures, summary = account.figures, summarise(account)
    return Receipt(
        **vars(summary),
        usage=figures.input_by_category,
        direct_cache_read_tokens=figures.direct_cache_read,
        side_model_tokens=account.tally(Kind.SIDE_MODEL).stored_tokens,
        causes=_causes(account),
        sinks=[Sink(each.label, each.raw_tokens, each.stored_tokens) for each in detail.sinks],
        hygiene=Hygiene(
            unchanged_rereads=account.tally(Kind.REREAD).count,
            most_reread=_repeats(detail.rereads),
            oversized_reads=account.tally(Kind.OVERSIZED).count,
            redirected_reads=account.tally(Kind.REDIRECT).count,
            repeated_failures=account.tally(Kind.REPEATED_FAILURE).count,
            most_failed=_repeats(detail.failures),
            cold_gaps=figures.cold_gaps,
            cold_tokens=figures.cold_tokens,
        ),
        integrity=Integrity(
            fail_opens=account.tally(Kind.FAIL_OPEN).count,
            repairs=account.tally(Kind.REPAIR).count,
            incidents=_repeats(detail.incidents),
            missing_usage=figures.missing_usage,
            failed=figures.failed,
            cancelled=figures.cancelled,
            past_agent_limit=figures.past_limit,
            trimmed=account.trimmed,
        ),
        forecast=_forecast(account, summary, allowance_tokens),
        lifetime=lifetime_of(lifetime),
    )


def lifetime_of(account: Account) -> Lifetime:
    ever = summarise(account)
    return Lifetime(
        len(ever.sessions),
        ever.requests,
        ever.avoided_tokens,
        ever.saved_percent,
        ever.saved_usd,
        ever.expansions,
    )


def summarise(account: Account) -> Summary:
    figures = account.figures
    side, expansions = account.tally(Kind.SIDE_MODEL), account.tally(Kind.EXPANSION)
    cost, direct_cost = figures.cost + side.cost, figures.direct_cost - expansions.cost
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
        avoided_percent=_percent(avoided, direct_tokens),
        cost_usd=figures.usd(cost),
        direct_cost_usd=figures.usd(direct_cost),
        saved_usd=figures.usd(direct_cost - cost),
        saved_percent=_percent(direct_cost - cost, direct_cost),
        claims_nothing=cost == direct_cost and not avoided,
        subscription=figures.on_subscription > 0,
        unpriced_models=account.unpriced_models,
        memories_recalled=account.tally(Kind.RECALL).count,
        expansions=expansions.count,
        observed=_observed(account),
        warning=_warning(account),
    )


def _causes(account: Account) -> list[Cause]:
    figures, expansions = account.figures, account.tally(Kind.EXPANSION).cost
    amounts = {
        "compaction": figures.by_compaction,
        "cache_markers": figures.by_markers,
        "answers": figures.by_answers,
        "cache_rewrites": figures.by_rewrites,
        "summaries": figures.by_summaries,
        "injections": figures.by_injections,
        "expansions": figures.by_expansions - expansions,
        "side_model": -account.tally(Kind.SIDE_MODEL).cost,
    }
    return [
        Cause(cause, _percent(amount, figures.direct_cost - expansions), figures.usd(amount))
        for cause, amount in amounts.items()
        if amount
    ]


def _observed(account: Account) -> Observed | None:
    figures = account.figures
    if not figures.observed:
        return None
    saving = figures.observed_saving
    return Observed(figures.observed_tokens, _percent(saving, figures.cost), figures.usd(saving))


def _warning(account: Account) -> str | None:
    tokens, limit = account.history
    if not limit or tokens < WARN_AT * limit:
        return None
    return (
        f"The agent's own history is at {tokens / limit:.0%} of the size where it would compact, "
        "and it cannot see that. Compact it (/compact) before you resume without Killick."
    )


def _forecast(account: Account, summary: Summary, allowance: int | None) -> Forecast | None:
    seconds = (account.ended or 0) - (account.started or 0)
    if not summary.subscription or seconds < FORECAST_AFTER_SECONDS:
        return None
    if not 0 < summary.saved_percent < 100:
        return None

    def hours_left(used: int) -> float | None:
        if allowance is None or used <= 0:
            return None
        return round(max(allowance - used, 0) / (used / (seconds / 3600)), 1)

    stretch = round(100 / (100 - summary.saved_percent), 2)
    used = summary.input_tokens
    return Forecast(stretch, hours_left(used), hours_left(used + summary.avoided_tokens))


def _repeats(tallies: list[Tally]) -> list[Repeat]:
    return [Repeat(each.label, each.count) for each in tallies]


def _percent(part: int, whole: int) -> float:
    return round(100 * part / whole, 4) if whole > 0 else 0.0


def iso_time(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
