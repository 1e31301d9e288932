"""`killick demo`: the real proxy, between a scripted agent and a simulated provider."""

import asyncio
import tempfile
import textwrap
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

import click

from killick.output import print_table, styled
from killick_core.settings import Settings
from killick_core.settings.memory import EmbeddingSettings
from receipts.wording import counted, dollars

SETTINGS = Settings(embeddings=EmbeddingSettings(enabled=False))  # so nothing is downloaded
SHOWN_LINES = 9
THREAD_SECONDS = 10
WIDTH = 96
SECTIONS = {
    "anchors": "Key requests, word for word",
    "far": "The oldest turns, in outline",
    "near": "Later turns, with most tool output left out",
    "working set": "Files still being worked on",
    "in hand": "The work in hand",
    "state": "How things stood",
    "paths": "Other files seen",
    "tail": "The latest messages, untouched",
    "brief": "The brief",
    "recall": "What was recalled",
}
SIZE_ONLY = ("working set", "tail", "brief", "recall")


@click.command()
def demo() -> None:
    """Play a long coding session through Killick, and show what it does.

    It needs no key and no network, and uses a temporary home.
    """
    from killick.demo import script
    from killick.demo.agent import play
    from receipts.reading import Scope
    from receipts.render import as_text
    from receipts.report import receipt_for

    click.echo(
        "The proxy in this demo is the real one. The agent is scripted, and the provider is\n"
        "simulated: it bills as Anthropic's prompt cache does, but no model runs."
    )
    with tempfile.TemporaryDirectory(prefix="killick-demo-", ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        with _joining_threads():
            brief, recalled, reply = asyncio.run(play(home, SETTINGS))

        _heading("1. Memory")
        click.echo(f"Four days ago you said:\n  {script.EARLIER[0].prompt}")
        click.echo(f"\nToday's session opens with a brief of what it needs:\n{_wrapped(brief)}")
        click.echo(f"\nLater you ask:\n  {script.QUESTION.prompt}")
        click.echo(f"\nKillick adds to your prompt:\n{_wrapped(recalled)}")
        click.echo(f"\nThe reply:\n{_wrapped(reply)}")

        _heading("2. Compaction: what the model sees at the end")
        _show_compactions(home, script.SESSION)
        _show_context(home, script.SESSION)

        _heading("3. Standing context: what is sent before your first word")
        _show_standing(home, script.SESSION)

        _heading("4. The receipt")
        if receipt := receipt_for(home, SETTINGS, Scope(session=script.SESSION)):
            click.echo(as_text(receipt, styled))
    click.echo("\nTry it on your own work: killick run claude")


@contextmanager
def _joining_threads() -> Iterator[None]:
    """After Ctrl-C the proxy may still be warming up, and would make its home again."""
    earlier = set(threading.enumerate())
    try:
        yield
    finally:
        give_up = time.monotonic() + THREAD_SECONDS
        while time.monotonic() < give_up and set(threading.enumerate()) - earlier:
            time.sleep(0.01)


def _show_compactions(home: Path, session: str) -> None:
    from receipts.ledger import Ledger
    from receipts.reading import Scope, read_calls

    with closing(Ledger(home)) as ledger:
        calls = read_calls(ledger, Scope(session=session))
    click.echo("Killick shortens the history only when that pays, and keeps every original.")
    for number, (before, call) in enumerate(pairwise(calls), 2):
        if call.compaction:
            sizes = f"{before.figures.input_tokens:,} to {call.figures.input_tokens:,} tokens"
            click.echo(f"  At call {number}, from {sizes}: {call.compaction}")
    click.echo("A fold shortens only the latest stretch, so what comes before it stays cached.")


def _show_context(home: Path, session: str) -> None:
    """A section may come in several pieces. Each is shown once, where it starts."""
    from proxy.store.schema import open_database
    from proxy.store.snapshots import latest_snapshot

    if not (context := latest_snapshot(open_database(home), session)):
        return
    sent, seen = context.history_tokens, context.forwarded_tokens
    click.echo(f"At the end the agent sends about {sent:,} tokens, and the model sees {seen:,}.")
    for section in dict.fromkeys(part.section for part in context.parts):
        parts = [part for part in context.parts if part.section == section]
        title = f"\n{SECTIONS.get(section, section)}: {sum(p.tokens for p in parts):,} tokens"
        calls = sum(part.kind == "call" for part in parts)
        click.secho(title + f", with {counted(calls, 'tool call')}" * bool(calls), bold=True)
        if section not in SIZE_ONLY:
            click.echo(_abridged("\n".join(part.text for part in parts if part.kind == "text")))


def _show_standing(home: Path, session: str) -> None:
    from killick_core.model.standing import PieceKind
    from receipts.overhead import SERVER, overhead_for
    from receipts.reading import Scope

    found = overhead_for(home, SETTINGS.standing, Scope(session=session))
    rows = [
        (
            f"MCP server {piece.name}" if piece.kind == SERVER else piece.name,
            "never" if piece.never_used else "yes",
            f"{piece.tokens:,}",
            dollars(piece.cost.usd or 0),
        )
        for piece in found.pieces
        if piece.kind in (SERVER, PieceKind.TOOL)
    ]
    print_table(("Tool", "Used", "Tokens a call", "Cost"), rows, figures=2)
    click.echo("\nAfter ten sessions without use, Killick shortens an MCP server's tools.")


def _heading(text: str) -> None:
    click.secho(f"\n{text}\n{'=' * len(text)}", bold=True, fg="cyan")


def _wrapped(text: str) -> str:
    lines = (textwrap.fill(line, WIDTH, subsequent_indent="  ") for line in text.splitlines())
    return textwrap.indent("\n".join(lines), "  ")


def _abridged(text: str) -> str:
    from killick.demo.script import RULE

    lines = [line for line in text.replace(f" {RULE}", f"\n{RULE}").splitlines() if line.strip()]
    if len(lines) > SHOWN_LINES:
        is_hidden = RULE in lines[SHOWN_LINES - 3 : -2]
        lines[SHOWN_LINES - 3 : -2] = ["…", RULE, "…"] if is_hidden else ["…"]
    return "\n".join(f"  {line[:WIDTH]}{'…' * (len(line) > WIDTH)}" for line in lines)
