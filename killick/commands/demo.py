"""`killick demo`: the real proxy, between a scripted agent and a simulated provider."""

import asyncio
import tempfile
import textwrap
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import click

from killick.output import context_heading, styled
from killick_core.settings import Settings
from killick_core.settings.memory import EmbeddingSettings

SETTINGS = Settings(embeddings=EmbeddingSettings(enabled=False))  # so nothing is downloaded
SHOWN_LINES = 9
THREAD_SECONDS = 10
WIDTH = 96


@click.command()
def demo() -> None:
    """Play a long coding session through Killick, and show a recall, the context and the receipt.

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

        _heading("1. Recall")
        click.echo(f"In an earlier session you said:\n  {script.EARLIER.prompt}")
        click.echo(f"\nToday's session opens with a brief:\n{_wrapped(brief)}")
        click.echo(f"\nLater you ask:\n  {script.QUESTION.prompt}")
        click.echo(f"\nKillick adds to your prompt:\n{_wrapped(recalled)}")
        click.echo(f"\nThe reply:\n{_wrapped(reply)}")

        _heading("2. The compacted context, as the model sees it at the end")
        _show_context(home, script.SESSION)

        _heading("3. The receipt")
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


def _show_context(home: Path, session: str) -> None:
    from proxy.store.schema import open_database
    from proxy.store.snapshots import latest_snapshot

    if not (context := latest_snapshot(open_database(home), session)):
        return
    click.echo(context_heading(context))
    for section, run in groupby(context.parts, lambda part: part.section):
        parts = list(run)
        size = f"{sum(part.tokens for part in parts):,} tokens"
        if any(part.kind != "text" for part in parts):
            calls = sum(part.kind == "call" for part in parts)
            click.secho(f"\n{section}: {size}, with {calls} tool calls", bold=True)
        else:
            click.secho(f"\n{section}: {size}", bold=True)
            click.echo(_abridged("\n".join(part.text for part in parts)))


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
