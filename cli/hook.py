"""`killick hook`: an agent's hooks, with its JSON on standard input. They always exit 0."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from killick.home import find_home

Event = dict[str, Any]
Handler = Callable[[Path, Event], Event | None]


@click.group()
def hook() -> None:
    """Answer an agent's hook. `killick run` sets these up for you."""


@hook.command()
def stop() -> None:
    """Show the receipt so far, and capture the session."""
    from cli.hooks import capture, receipt

    _answer(receipt.on_stop, capture.on_stop)


@hook.command("pre-tool-use")
def pre_tool_use() -> None:
    """Brief the agent before a write, and refuse a call that keeps failing."""
    from cli.hooks import tools

    _answer(tools.before_tool)


@hook.command("post-tool-use")
def post_tool_use() -> None:
    """Note how a tool call ended, for the failure budget."""
    from cli.hooks import tools

    _answer(tools.after_tool)


def _answer(*handlers: Handler) -> None:
    content = sys.stdin.buffer.read()
    answer: Event = {}
    for handler in handlers:
        try:
            event = json.loads(content.strip() or b"{}")
            if not isinstance(event, dict):
                raise ValueError("standard input should hold a JSON object")
            answer |= handler(find_home(), event) or {}
        except Exception as error:  # a failed hook must never stop the agent
            click.echo(f"killick hook: {error}", err=True)
    if answer:
        click.echo(json.dumps(answer))
