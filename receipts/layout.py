"""What a receipt says and in what order, whichever format prints it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Literal

from receipts.report import Receipt, Repeat
from receipts.summary import Summary
from receipts.wording import amount, counted, dollars, is_loss, percent, tokens, verdict

Tone = Literal["title", "plain", "quiet", "good", "bad", "warning"]

NOTABLE_STANDING_TOKENS = 1000  # in a call

CAUSES = {
    "compaction": "History left out by compaction",
    "unused_mcp_tools": "Unused MCP tools shortened",
    "unused_built_ins": "Unused tools, skills and sub-agents shortened",
    "instructions_on_demand": "Instructions served on demand",
    "cache_markers": "Cache markers added",
    "standing_lifetime": "An hour's cache on standing context",
    "history_lifetime": "Five minutes' cache on the history",
    "answers": "Calls answered from memory",
    "cache_rewrites": "Cache rewrites",
    "summaries": "Summaries and anchors",
    "injections": "Memory and documents added",
    "killick_tools": "Killick's own MCP tools",
    "expansions": "Originals fetched again",
    "side_model": "Side-model calls",
}


@dataclass(frozen=True)
class Lines:
    tone: Tone
    lines: list[str]
    heading: str = ""


@dataclass(frozen=True)
class Table:
    """A column of labels and columns of figures. The first row is the header."""

    rows: list[tuple[str, ...]]


Block = Lines | Table


def blocks(receipt: Receipt) -> Iterator[Block]:
    yield Lines("title", [_title(receipt), subtitle(receipt)])
    tone: Tone = "plain" if receipt.claims_nothing else "bad" if is_loss(receipt) else "good"
    yield Lines(tone, [f"{verdict(receipt)}."])
    if receipt.warning:
        yield Lines("warning", [receipt.warning])
    yield _totals(receipt)
    if receipt.causes:
        yield _causes(receipt)
    sections = remarks(receipt)
    if receipt.sinks and ("Hygiene" in sections or receipt.observed or not receipt.claims_nothing):
        yield _sinks(receipt)
    yield from (Lines("plain", lines, heading) for heading, lines in sections.items())
    yield Lines("quiet", [*footnotes(receipt), _lifetime(receipt)])


def remarks(receipt: Receipt) -> dict[str, list[str]]:
    """Sentences by heading, without the headings that have none."""
    sections = {
        "Standing context": list(_standing(receipt)),
        "Hygiene": list(_hygiene(receipt)),
        "Memory": list(_memory(receipt)),
        "Integrity": list(_integrity(receipt)),
        "Forecast (an estimate)": list(_forecast(receipt)),
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def project_name(project: str) -> str:
    return PureWindowsPath(project).name or project  # this flavour knows both separators


def _title(summary: Summary) -> str:
    sessions, projects = summary.sessions, summary.projects
    what = f"session {sessions[0]}" if len(sessions) == 1 else counted(len(sessions), "session")
    where = [counted(len(projects), "project")] if projects[1:] else map(project_name, projects)
    return " · ".join(["Killick receipt", *where, what])


def subtitle(summary: Summary) -> str:
    facts = [agent for agent in summary.agents if agent != "unknown"] + summary.models[:2]
    facts.append(counted(summary.requests, "call"))
    if summary.sub_agents:
        facts.append(counted(summary.sub_agents, "sub-agent"))
    if summary.compactions:
        facts.append(counted(summary.compactions, "compaction"))
    if summary.started_at and summary.ended_at:
        span = datetime.fromisoformat(summary.ended_at) - datetime.fromisoformat(summary.started_at)
        hours, minutes = divmod(span.seconds // 60, 60)
        if span.days > 1:
            facts.append(f"{span.days} days")
        elif hours := hours + 24 * span.days:
            facts.append(f"{hours} h {minutes} min")
        elif minutes:
            facts.append(f"{minutes} min")
    return " · ".join(facts)


def _totals(receipt: Receipt) -> Table:
    sent, direct = receipt.input_tokens, receipt.direct_input_tokens
    cached = receipt.usage["cache_read"], receipt.direct_cache_read_tokens
    avoided = f"{tokens(abs(receipt.avoided_tokens))} ({percent(abs(receipt.avoided_percent))})"
    avoided += " more" * (receipt.avoided_tokens < 0)
    rows: list[tuple[str, ...]] = [
        ("", "Used", "Direct (est.)", "Avoided (est.)"),
        ("Input tokens", tokens(sent), tokens(direct), avoided),
        ("Read from cache", *map(tokens, cached), ""),
        ("Output tokens", tokens(receipt.output_tokens), "", ""),
    ]
    if receipt.side_model_tokens:
        rows.append(("Side-model tokens", tokens(receipt.side_model_tokens), "", ""))
    if receipt.cost_usd is not None and receipt.direct_cost_usd is not None:
        usd, share = receipt.saved_usd or 0, f" ({percent(abs(receipt.saved_percent))})"
        saved = dollars(abs(usd)) + share * (not receipt.requests_without_dollars)
        saved += " more" * (usd < 0)
        rows.append(("Cost", dollars(receipt.cost_usd), dollars(receipt.direct_cost_usd), saved))
    if receipt.claims_nothing:
        return Table([row[:2] for row in rows])
    return Table(rows)


def _causes(receipt: Receipt) -> Table:
    def signed(text: str) -> str:
        return text if text.startswith("-") else f"+{text}"

    rows: list[tuple[str, ...]] = [("By cause (est.)", "Of the bill", "Saved")]
    for cause in receipt.causes:
        usd = "" if cause.usd is None else signed(dollars(cause.usd))
        rows.append((CAUSES[cause.cause], signed(percent(cause.percent)), usd))
    return Table([row[:2] for row in rows] if receipt.saved_usd is None else rows)


def _sinks(receipt: Receipt) -> Table:
    rows = [
        (sink.label or "(private)", tokens(sink.raw_tokens), tokens(sink.stored_tokens))
        for sink in receipt.sinks
    ]
    return Table([("Largest tool results", "Tokens", "Still sent"), *rows])


def _standing(receipt: Receipt) -> Iterator[str]:
    found = receipt.standing
    if found.tokens >= NOTABLE_STANDING_TOKENS * receipt.requests:
        cost = amount(found.usd, found.percent)
        yield f"Tools, skills and instructions cost {cost}. `killick overhead` lists them."


def _hygiene(receipt: Receipt) -> Iterator[str]:
    found = receipt.hygiene
    if found.unchanged_rereads:
        yield counted(found.unchanged_rereads, "unchanged re-read") + _worst(found.most_reread)
    if found.oversized_reads:
        yield f"{counted(found.oversized_reads, 'read')} of more than 20 kB"
    if found.redirected_reads:
        yield f"{counted(found.redirected_reads, 'oversized read')} redirected (no saving claimed)"
    if found.repeated_failures:
        yield counted(found.repeated_failures, "repeated failure") + _worst(found.most_failed)
    if found.cold_gaps:
        pauses = counted(found.cold_gaps, "pause")
        yield f"{pauses} outlasted the cache: about {tokens(found.cold_tokens)} tokens sent cold"


def _memory(receipt: Receipt) -> Iterator[str]:
    if receipt.memories_recalled:
        yield f"{counted(receipt.memories_recalled, 'memory', 'memories')} recalled"
    if receipt.expansions:
        yield f"{counted(receipt.expansions, 'original')} fetched from the archive"


def _integrity(receipt: Receipt) -> Iterator[str]:
    found = receipt.integrity
    uncounted = found.missing_usage - found.estimated_usage
    counts = [
        (found.fail_opens, "failed open: sent with no new edits"),
        (found.repairs, "repaired and sent again after the provider refused an edit"),
        (uncounted, "without usage from the provider: not in the totals"),
        (found.estimated_usage, "without usage from the provider: estimated by Killick"),
        (found.failed, "failed"),
        (found.cancelled, "cancelled by the agent"),
        (found.past_agent_limit, "after the agent would have compacted itself: nothing claimed"),
    ]
    yield from (f"{counted(count, 'call')} {remark}" for count, remark in counts if count)
    yield from (f"{each.label} ×{each.count}" for each in found.incidents)
    if found.trimmed:
        yield "Old detail was trimmed. The totals are exact."
    elif not receipt.claims_nothing and not any(count for count, _ in counts):
        yield "No fail-opens, repairs or missing usage"


def _forecast(receipt: Receipt) -> Iterator[str]:
    if forecast := receipt.forecast:
        stretch = f"{forecast.stretch:.1f}× as long"
        yield f"If your plan counts usage as the API bills it, it lasts {stretch}"
        if forecast.hours_left is not None:
            hours = f"{forecast.hours_left} h of your allowance left"
            yield f"At this pace, {hours}, against {forecast.direct_hours_left} h direct"


def footnotes(receipt: Receipt) -> Iterator[str]:
    if receipt.cost_usd is not None and receipt.requests_without_dollars:
        left_out = counted(receipt.requests_without_dollars, "call")
        yield f"The dollars leave out {left_out}. Tokens and percentages cover them all."
    if receipt.subscription:
        yield "On a subscription, no dollars are claimed."
    if receipt.unpriced_models and (receipt.cost_usd is not None or not receipt.subscription):
        names = ", ".join(receipt.unpriced_models)
        yield f"No dollars: {names} has no known price. Try `killick prices --refresh`."
    if not receipt.claims_nothing:
        yield "Usage is the provider's. Direct is modelled, cache included, at list prices."


def _lifetime(receipt: Receipt) -> str:
    ever = receipt.lifetime
    size = amount(ever.saved_usd, ever.saved_percent)
    result = f"{size} {'lost' if ever.saved_percent < 0 else 'saved'}"
    facts = [counted(ever.sessions, "session"), result if ever.saved_percent else "nothing saved"]
    if ever.expansions:
        facts.append(f"{counted(ever.expansions, 'original')} fetched")
    return f"Lifetime: {', '.join(facts)}."


def _worst(repeats: list[Repeat]) -> str:
    named = [f"{shortened(each.label, 32)} ×{each.count}" for each in repeats if each.label]
    return f": {', '.join(named)}" if named else ""


def shortened(label: str, length: int) -> str:
    """A command keeps its start, and a path its file's name."""
    if len(label) <= length:
        return label
    if label.count(" ") > 1:
        return f"{label[: length - 1]}…"
    return f"{label[: length // 3]}…{label[length // 3 + 1 - length :]}"
