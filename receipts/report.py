"""The receipt: one pure function from the ledger's sums to what is claimed.

A receipt's fields are those of `killick receipt --json`.
"""

from dataclasses import dataclass
from pathlib import Path

from killick_core.settings import Settings
from receipts.entries import EventKind
from receipts.ledger import Ledger
from receipts.reading import Account, Offenders, Scope, Tally, read_account, read_detail
from receipts.summary import Summary, direct_cost_of, percent_of, summarise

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
class StandingTotal:
    """What was sent before the first word. `killick overhead` lists it."""

    tokens: int  # over all the calls
    percent: float  # of the bill
    usd: float | None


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
    estimated_usage: int
    failed: int
    cancelled: int
    past_agent_limit: int
    trimmed: bool


@dataclass(frozen=True)
class AllowanceForecast:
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
class Receipt(Summary):
    usage: dict[str, int]  # the provider's input tokens, by price category
    direct_cache_read_tokens: int
    side_model_tokens: int
    causes: list[Cause]
    standing: StandingTotal
    sinks: list[Sink]
    hygiene: Hygiene
    integrity: Integrity
    forecast: AllowanceForecast | None
    lifetime: Lifetime


def receipt_for(home: Path, settings: Settings, scope: Scope) -> Receipt | None:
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
    account: Account, detail: Offenders, lifetime: Account, allowance_tokens: int | None = None
) -> Receipt:
    figures, summary = account.figures, summarise(account)
    return Receipt(
        **vars(summary),
        usage=figures.input_by_category,
        direct_cache_read_tokens=figures.direct_cache_read,
        side_model_tokens=account.tally(EventKind.SIDE_MODEL).stored_tokens,
        causes=_causes(account),
        standing=StandingTotal(
            figures.standing_tokens,
            percent_of(figures.standing_cost, figures.cost),
            figures.usd(figures.standing_cost),
        ),
        sinks=[Sink(each.label, each.raw_tokens, each.stored_tokens) for each in detail.sinks],
        hygiene=Hygiene(
            unchanged_rereads=account.tally(EventKind.REREAD).count,
            most_reread=_repeats(detail.rereads),
            oversized_reads=account.tally(EventKind.OVERSIZED).count,
            redirected_reads=account.tally(EventKind.REDIRECT).count,
            repeated_failures=account.tally(EventKind.REPEATED_FAILURE).count,
            most_failed=_repeats(detail.failures),
            cold_gaps=figures.cold_gaps,
            cold_tokens=figures.cold_tokens,
        ),
        integrity=Integrity(
            fail_opens=account.tally(EventKind.FAIL_OPEN).count,
            repairs=account.tally(EventKind.REPAIR).count,
            incidents=_repeats(detail.incidents),
            missing_usage=figures.missing_usage,
            estimated_usage=figures.estimated,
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


def _causes(account: Account) -> list[Cause]:
    billed = account.billed or account
    in_dollars = _amounts(billed)
    return [
        Cause(
            cause,
            percent_of(amount, direct_cost_of(account)),
            billed.figures.usd(in_dollars[cause]),
        )
        for cause, amount in _amounts(account).items()
        if amount
    ]


def _amounts(account: Account) -> dict[str, int]:
    figures, expansions = account.figures, account.tally(EventKind.EXPANSION).cost
    return {
        "compaction": figures.by_compaction,
        "unused_mcp_tools": figures.by_mcp_tools,
        "unused_built_ins": figures.by_built_ins,
        "instructions_on_demand": figures.by_instructions,
        "cache_markers": figures.by_markers,
        "standing_lifetime": figures.by_standing_lifetime,
        "history_lifetime": figures.by_history_lifetime,
        "answers": figures.by_answers,
        "cache_rewrites": figures.by_rewrites,
        "summaries": figures.by_summaries,
        "injections": figures.by_injections,
        "killick_tools": figures.by_own_tools,
        "expansions": figures.by_expansions - expansions,
        "side_model": -account.tally(EventKind.SIDE_MODEL).cost,
    }


def _forecast(
    account: Account, summary: Summary, allowance: int | None
) -> AllowanceForecast | None:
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
    return AllowanceForecast(stretch, hours_left(used), hours_left(used + summary.avoided_tokens))


def _repeats(tallies: list[Tally]) -> list[Repeat]:
    return [Repeat(each.label, each.count) for each in tallies]
