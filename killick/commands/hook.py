"""`killick hook`: an agent's hooks, with its JSON on standard input. They always exit 0."""

import click

from killick.hooks.answering import answer


@click.group()
def hook() -> None:
    """Answer an agent's hook. `killick run` sets these up for you."""


@hook.command()
def stop() -> None:
    """Show the receipt so far, and capture the session."""
    answer("stop")


@hook.command("pre-tool-use")
def pre_tool_use() -> None:
    """Brief the agent before a write, and warn of a call that keeps failing."""
    answer("pre-tool-use")


@hook.command("post-tool-use")
def post_tool_use() -> None:
    """Note how a tool call ended, for the failure budget."""
    answer("post-tool-use")
