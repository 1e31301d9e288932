"""`killick profile`."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click
from rich.console import Console
from rich.progress import track

from killick.options import Moment, transcripts_option
from killick.output import json_option, print_json, printable, styled
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from killick_core.redact import redact
from killick_core.settings.load import load_settings
from memory.brief.compose import FIRST_PITFALLS
from memory.brief.handoffs import SHORT, card
from memory.capture.sources import find_sources, roots
from memory.capture.transcript import Location
from proxy import profile as replay
from receipts import render
from receipts.layout import Block, Lines, Table, project_name
from receipts.summary import Observed, Summary
from receipts.wording import amount, counted, dollars, percent, tokens

SHOWN_SESSIONS = 8
SHOWN_PROBLEMS = 10


@click.command()
@click.argument("agent", required=False, type=click.Choice(list(replay.PROVIDERS)))
@transcripts_option
@click.option("--since", type=Moment(), help="Only transcripts changed after: 7d, 2026-01-31.")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=100,
    show_default=True,
    help="Replay so many transcripts, the latest first.",
)
@json_option
def profile(
    agent: str | None, path: Path | None, since: float | None, limit: int, as_json: bool
) -> None:
    """Estimate what Killick would have saved on your Claude Code and Codex sessions.

    It reads their transcripts on this machine. Nothing is sent, changed or kept.
    """
    if path and not agent:
        raise click.UsageError("name the agent that wrote it: killick profile AGENT --path PATH")
    settings = load_settings(find_home())
    agents = [agent] if agent else list(replay.PROVIDERS)
    found = [find_sources(name, settings.capture, path) for name in agents]
    sources = sorted((s for each in found for s in each.sources), key=_changed, reverse=True)
    sources = [source for source in sources if since is None or _changed(source) >= since]
    console = Console(stderr=True)
    quiet = not console.is_terminal
    bar = track(sources[:limit], "Replaying", console=console, transient=True, disable=quiet)
    result = replay.profile(bar, settings)
    result.problems += [problem for each in found for problem in each.problems]
    if path and not result.total.requests:
        raise KillickError(printable("\n".join(result.problems)) or f"{path} holds no model calls")

    if as_json:
        sessions = [{"session": each.sessions[0], **_as_json(each)} for each in result.sessions]
        extras = {"compactions": result.compactions, "standing": asdict(result.standing)}
        listed = {"brief": _brief(result), "sessions": sessions, "problems": result.problems}
        print_json(_as_json(result.total) | extras | listed)
    elif result.total.requests:
        click.echo(render.text(_blocks(result, len(sources) - limit), styled))
    else:
        places = [f"  {root}" for name in agents for root in roots(name, settings.capture)]
        click.echo("\n".join(["No sessions to replay. Looked in:", *places]))
    for problem in result.problems[:SHOWN_PROBLEMS]:
        click.echo(f"Skipped {printable(problem)}", err=True)
    if result.problems[SHOWN_PROBLEMS:]:
        click.echo(f"... and {len(result.problems) - SHOWN_PROBLEMS} more: see --json.", err=True)


def _changed(source: Location) -> float:
    try:
        return source.path.stat().st_mtime
    except OSError:
        return 0  # reading it will say what is wrong


def _would(summary: Summary) -> Observed:
    return summary.observed or Observed(0, 0, None)


def _as_json(summary: Summary) -> dict[str, object]:
    """A subset of a receipt's fields, as observe mode would have filled them."""
    fields = ("agents", "projects", "requests", "input_tokens", "cost_usd")
    return {name: getattr(summary, name) for name in fields} | {"observed": asdict(_would(summary))}


def _blocks(result: replay.PastSavings, left_out: int) -> Iterator[Block]:
    total, would = result.total, _would(result.total)
    facts = [counted(len(total.sessions), "session"), counted(total.requests, "call")]
    facts.append(f"{tokens(total.input_tokens)} input tokens")
    if total.cost_usd is not None:
        facts.append(f"{dollars(total.cost_usd)} at list prices")
    yield Lines("title", ["Killick profile", " · ".join(facts)])
    size = amount(would.saved_usd, would.saved_percent)
    if would.saved_percent > 0:
        how = f"with {counted(result.compactions, 'compaction')}"
        yield Lines("good", [f"Killick would have saved about {size}, {how}."])
    elif would.saved_percent < 0:
        yield Lines("bad", [f"Killick would have cost about {size} more."])
    else:
        yield Lines("plain", ["Killick would have saved nothing: no session was worth compacting."])
    header = ("Session", "Calls", "Input", "Cost", "Would save")
    yield Table([header, *map(_row, result.sessions[:SHOWN_SESSIONS])])
    if result.standing.percent:
        cost = amount(result.standing.usd, result.standing.percent)
        lines = [
            f"System prompts, tools, skills and instructions cost about {cost}.",
            "After a session through Killick, `killick overhead` lists those that go unused.",
        ]
        yield Lines("plain", lines, "Standing context: what is sent before your first word")
    if brief := _brief(result):
        place = printable(project_name(result.brief.root))
        yield Lines("plain", brief, f"The brief: what a new session in {place} would be told")
    notes = ["An estimate of compaction alone, which takes the same replies for granted."]
    if total.unpriced_models:
        notes.append(f"No dollars for {', '.join(total.unpriced_models)}: no known price.")
    if left_out > 0:
        notes.append(f"{counted(left_out, 'older transcript')} left out. See --limit.")
    yield Lines("quiet", notes)


def _brief(result: replay.PastSavings) -> list[str]:
    pitfalls = result.brief.pitfalls(time.time())[:FIRST_PITFALLS]
    handoff = [card(result.brief.latest, SHORT)] if result.brief.latest else []
    return [redact(pitfall.line) for pitfall in pitfalls] + handoff


def _row(session: Summary) -> tuple[str, ...]:
    where = map(project_name, session.projects[:1])
    return (
        " ".join([(session.ended_at or "")[:10], *session.agents, *where]),
        str(session.requests),
        tokens(session.input_tokens),
        "-" if session.cost_usd is None else dollars(session.cost_usd),
        percent(_would(session).saved_percent),
    )
