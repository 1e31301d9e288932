"""The list of commands. Each is imported only when it runs, so help and hooks start fast."""

from importlib import import_module
from typing import Any

import click

from killick_core.errors import KillickError

# Summaries by heading. `git-hooks` is the function `git_hooks` in `killick/commands/git_hooks.py`.
COMMANDS: dict[str, dict[str, str]] = {
    "Start": {
        "run": "Run an agent through Killick: killick run claude",
        "demo": "See a whole session, against a simulated provider",
        "profile": "Estimate what Killick would have saved on past sessions",
        "doctor": "Check the setup, and say how to mend it",
    },
    "Sessions": {
        "receipt": "Show what a session cost, against going direct",
        "overhead": "Show what tools, skills and instructions cost",
        "sessions": "List the sessions in the ledger",
        "prices": "Show models' prices, or download the current ones",
        "dashboard": "Open the local dashboard",
        "inspect": "Show what the model sees now",
        "expand": "Print an original that compaction left out",
    },
    "Memory": {
        "memory": "Add, list, search and edit memories",
        "docs": "Index the project's documents",
        "question": "Keep track of open questions",
        "review": "Approve, dispute, verify or supersede a memory",
        "learn": "Have a model propose rules from past sessions",
        "onboard": "Learn a project from its documents and past sessions",
        "share": "Write the project's knowledge as Markdown, for git",
        "sync": "Import the knowledge that teammates shared",
    },
    "Transcripts": {
        "ingest": "Capture sessions from agents' transcript files",
        "search": "Search captured sessions",
        "show": "Print a captured session",
        "forget": "Erase a session or a project everywhere",
    },
    "Setup": {
        "serve": "Run the proxy",
        "daemon": "Run the proxy and capture in the background",
        "env": "Print the variables that point a shell at Killick",
        "install": "Route an agent through Killick permanently",
        "uninstall": "Restore an agent's settings",
        "git-hooks": "Tie decisions to commits",
        "certs": "Manage the certificate authority for --intercept",
        "completion": "Print a shell's completion script",
        "gc": "Delete stored data that is past its retention",
    },
    "For agents": {
        "mcp": "Serve expand, recall, remember, forget and receipt over MCP",
        "hook": "Answer an agent's hook",
        "statusline": "Print one line for an agent's status bar",
    },
}
_NAMES = [name for group in COMMANDS.values() for name in group]


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _NAMES:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"killick.commands.{name}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _NAMES))
        for heading, group in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in group.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KillickError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly, as `killick … | head` should
        except OSError as error:
            cause = filter(None, (error.filename, error.strerror or error))
            raise click.ClickException(": ".join(map(str, cause))) from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="killick")
def killick() -> None:
    """Killick sits between a coding agent and its model API. It makes long sessions cheaper,
    gives every agent one memory, and prints a receipt.

    New here? Try `killick demo`, then `killick run claude`.
    """
