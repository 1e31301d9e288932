"""`killick ingest`."""

import os
import time
from dataclasses import asdict
from pathlib import Path

import click

from killick.options import transcripts_option
from killick.output import json_option, print_json, printable, progress_bar
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from killick_core.settings.capture import AGENTS
from killick_core.settings.load import load_settings
from memory.capture import ingest as capture
from memory.capture.ingest import Report
from memory.capture.sources import READERS, roots

SHOWN_PROBLEMS = 10  # for each agent


@click.command()
@click.argument("agent", required=False, type=click.Choice(AGENTS))
@transcripts_option
@click.option("--force", is_flag=True, help="Read unchanged sessions again, and replace them.")
@click.option("--inbox", is_flag=True, hidden=True)  # the stop hook's and the daemon's worker
@json_option
def ingest(agent: str | None, path: Path | None, force: bool, inbox: bool, as_json: bool) -> None:
    """Capture sessions from the transcripts of one agent, or of all.

    Only what has changed is read, no model is called, and the agents' files are left as they are.
    """
    home = find_home()
    if inbox:
        return _work(home)
    if path and not agent:
        raise click.UsageError("name the agent that wrote it: killick ingest AGENT --path PATH")
    settings = load_settings(home)
    with progress_bar("Looking for transcripts") as progress:
        agents = [agent] if agent else AGENTS
        reports = capture.ingest(home, settings, agents, path=path, force=force, progress=progress)
    if agent and path and not reports[0].found:
        names = " or ".join(READERS[agent].names)
        raise KillickError(f"{path} holds no {READERS[agent].label} sessions ({names})")
    if as_json:
        print_json([asdict(report) for report in reports])
    elif any(report.found for report in reports):
        click.echo("\n".join(_summary(report) for report in reports if report.found))
    else:
        places = [f"  {root}" for name in agents for root in roots(name, settings.capture)]
        click.echo("\n".join(["No transcripts found. Looked in:", *places]))
    for warning in (warning for report in reports for warning in _warnings(report)):
        click.echo(warning, err=True)
    if errors := [printable(report.error) for report in reports if report.error]:
        raise KillickError("\n".join(errors))
    return None


def _work(home: Path) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    settings = load_settings(home)
    for report in capture.serve_inbox(home, settings):
        lines = [_summary(report)] if report.messages else []
        lines += _warnings(report) + ([printable(report.error)] if report.error else [])
        for line in lines:
            _log(line)
    if settings.model.learn_with:
        from killick.studying import study_finished

        if (tally := study_finished(home, settings)).calls:
            _log(f"{tally}, and proposed {tally.proposed} for `killick review`")


def _log(line: str) -> None:
    click.echo(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}")


def _summary(report: Report) -> str:
    states = ("read", "unchanged", "skipped", "unreadable")
    counts = [f"{getattr(report, state)} {state}" for state in states if getattr(report, state)]
    return (
        f"{READERS[report.agent].label}: {report.found} found ({', '.join(counts)}), "
        f"{report.messages} new message{'s' * (report.messages != 1)}, "
        f"{report.memories} new memor{'y' if report.memories == 1 else 'ies'}"
    )


def _warnings(report: Report) -> list[str]:
    problems = report.problems[bool(report.error) :]  # the error quotes the first
    warnings = [f"Skipped {printable(problem)}" for problem in problems[:SHOWN_PROBLEMS]]
    if (more := len(problems) - SHOWN_PROBLEMS) > 0:
        warnings.append(f"Skipped {more} more. `killick ingest --force --json` lists them all.")
    return warnings
