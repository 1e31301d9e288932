"""The list of commands. Each is imported only when it runs, so help and hooks start fast."""

from importlib import import_module
from typing import Any

import click

from killick_core.errors import KillickError

# Heading, then each command's module in `killick.commands` and its summary. The module holds a
# click command of the same name, with `_` for `-`.
COMMANDS: dict[str, dict[str, tuple[str, str]]] = {
    "Start": {
        "run": ("run", "Run an agent through Killick: killick run claude"),
        "demo": ("demo", "See a whole session, against a simulated provider"),
        "profile": ("profile", "Estimate what Killick would have saved on past sessions"),
        "doctor": ("doctor", "Check the setup, and say how to mend it"),
    },
    "Sessions": {
        "receipt": ("receipt", "Show what a session cost, against going direct"),
        "sessions": ("receipt", "List the sessions in the ledger"),
        "dashboard": ("dashboard", "Open the local dashboard"),
        "inspect": ("inspect", "Show what the model sees now"),
        "expand": ("expand", "Print an original that compaction left out"),
    },
    "Memory": {
        "memory": ("memory", "Add, list, search and edit memories"),
        "docs": ("docs", "Index the project's documents"),
        "question": ("question", "Keep track of open questions"),
        "review": ("review", "Approve, dispute, verify or supersede a memory"),
        "onboard": ("onboard", "Learn a project from its documents and past sessions"),
        "share": ("share", "Write the project's knowledge as Markdown, for git"),
        "sync": ("share", "Import the knowledge that teammates shared"),
    },
    "Transcripts": {
        "ingest": ("ingest", "Capture sessions from agents' transcript files"),
        "search": ("search", "Search captured sessions"),
        "show": ("search", "Print a captured session"),
        "forget": ("forget", "Erase a session or a project everywhere"),
    },
    "Setup": {
        "serve": ("serve", "Run the proxy"),
        "daemon": ("daemon", "Run the proxy and capture in the background"),
        "env": ("env", "Print the variables that point a shell at Killick"),
        "install": ("install", "Route an agent through Killick permanently"),
        "uninstall": ("install", "Restore an agent's settings"),
        "git-hooks": ("git_hooks", "Tie decisions to commits"),
        "certs": ("certs", "Manage the certificate authority for --intercept"),
        "completion": ("completion", "Print a shell's completion script"),
        "gc": ("gc", "Delete stored data that is past its retention"),
    },
    "For agents": {
        "mcp": ("mcp", "Serve expand, recall, remember and receipt over MCP"),
        "hook": ("hook", "Answer an agent's hook"),
        "statusline": ("statusline", "Print one line for an agent's status bar"),
    },
}
_ENTRIES = {name: entry for group in COMMANDS.values() for name, entry in group.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_ENTRIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _ENTRIES:
            return None
        module = import_module(f"killick.commands.{_ENTRIES[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _ENTRIES))
        for heading, group in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), e[1]) for name, e in group.items()])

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
