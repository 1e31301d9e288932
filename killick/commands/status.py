"""`killick status`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import click

from killick.doctor import Finding
from killick.output import json_option, print_json, printable, styled, utc_time
from killick.overview import WEEK_DAYS, Overview, overview
from killick_core.fence import one_line
from killick_core.local.home import find_home
from killick_core.local.project import current_project
from killick_core.settings.load import load_settings
from receipts.summary import Summary
from receipts.wording import counted, dollars, is_loss, outcome

LABEL_WIDTH = 13
MEMORY_CHARACTERS = 72
_TONES = {"warning": "warning", "failure": "bad"}


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether Killick is working, what it saved and remembered, and what to do next.

    It changes nothing, and contacts no provider. `killick doctor` looks deeper.
    """
    home, project = find_home(), current_project()
    found = overview(home, project, load_settings(home, project))
    if as_json:
        print_json(asdict(found) | {"remembered": list(_memories_as_json(found))})
        return
    _row("Proxy", [_toned(found.proxy)])
    _row("Agents", [_toned(each, named=each.check != "agents") for each in found.agents])
    _row(f"Last {WEEK_DAYS} days", list(_week(found.week)))
    memories = [
        printable(one_line(memory.text, MEMORY_CHARACTERS)) + styled(f"  {memory.id}", "quiet")
        for memory in found.remembered
    ]
    _row("Remembered", memories or [printable(f"nothing yet in {project.name}")])
    click.echo()
    step = found.next_step
    _row("Next", [printable(step.why), *([styled(step.command, "title")] if step.command else [])])


def _row(label: str, lines: Sequence[str]) -> None:
    click.echo(styled(label.ljust(LABEL_WIDTH), "title") + f"\n{'':{LABEL_WIDTH}}".join(lines))


def _toned(finding: Finding, *, named: bool = False) -> str:
    text = f"{finding.check}: " * named + " ".join(finding.detail.split())
    return styled(printable(text), _TONES.get(finding.status, ""))


def _week(week: Summary | None) -> Iterator[str]:
    if not week:
        yield "no calls through Killick"
        return
    tone = "good" if week.saved_percent > 0 else "warning" if is_loss(week) else ""
    yield styled(outcome(week), tone)
    facts = [counted(len(week.sessions), "session"), counted(week.requests, "call")]
    if week.cost_usd is not None:
        facts.append(f"{dollars(week.cost_usd)} spent")
        if uncounted := week.requests_without_dollars:
            facts.append(f"not counting {counted(uncounted, 'call')} with no price in dollars")
    yield ", ".join(facts)


def _memories_as_json(found: Overview) -> Iterator[dict[str, str]]:
    for memory in found.remembered:
        yield {"id": memory.id, "text": memory.text, "at": utc_time(memory.created_at or 0)}
