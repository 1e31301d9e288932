"""Printing that commands share. Most of them import this, so rich waits until it is used."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from killick_core.errors import KillickError
from killick_core.fence import without_escapes

if TYPE_CHECKING:
    from memory.sharing.share import Changes
    from proxy.store.snapshots import Snapshot

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True},
    "quiet": {"dim": True},
    "good": {"bold": True, "fg": "green"},
    "bad": {"bold": True, "fg": "red"},
    "warning": {"fg": "yellow"},
}


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def printable(text: str) -> str:
    """Stored text without the colour codes and control characters that a terminal would obey."""
    return _CONTROLS.sub("", without_escapes(text))


def printable_line(text: str) -> str:
    return printable(" ".join(text.split()))


def styled(text: str, tone: str) -> str:
    return click.style(text, **_STYLES[tone]) if tone in _STYLES else text


def local_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"


def utc_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def byline(*facts: str, shared_by: str) -> str:
    """The line under a captured session's title."""
    facts += (shared_by and f"shared by {shared_by}, unreviewed",)
    return click.style(printable(" · ".join(filter(None, facts))), dim=True)


def context_heading(snapshot: "Snapshot") -> str:
    return printable(
        f"Session {snapshot.session}, on {snapshot.model}\n"
        f"The agent sent about {snapshot.history_tokens:,} tokens, and the model sees "
        f"{snapshot.forwarded_tokens:,}. System and tools take {snapshot.preamble_tokens:,}.\n"
        f"Last compaction: {snapshot.reason or 'none'}"
    )


def print_changes(changes: "Changes", advice: str, as_json: bool) -> None:
    if as_json:
        print_json(asdict(changes))
    else:
        for sign, names in (("+", changes.added), ("-", changes.removed)):
            for name in names:
                click.echo(f"{sign} {printable(name)}")
        counts = f"{len(changes.added)} added, {len(changes.removed)} removed"
        click.echo(f"{counts}, {changes.unchanged} unchanged. {advice}".strip())
    if changes.problems:
        raise KillickError(
            "\n".join(["some files were skipped:", *map(printable, changes.problems)])
        )


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], figures: int = 0) -> None:
    """The last `figures` columns are aligned right. No cell is cut, so an id can be copied."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for column in table.columns[len(header) - figures :]:
        column.justify = "right"
    for row in rows:
        table.add_row(*map(printable, row))
    Console(width=10_000, height=25, markup=False, emoji=False).print(table)


@contextmanager
def progress_bar(opening: str) -> Iterator[Callable[[str, int, int], None]]:
    """Yields `update(what, done, total)`. It draws on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task(opening, total=None)
        yield lambda what, done, total: bar.update(
            task, description=what, completed=done, total=total or None
        )
