"""The list of commands. Each is imported only when it runs, so help and hooks start fast."""

from importlib import import_module
from typing import Any

import click

from killick_core.errors import KillickError

# Summaries by heading. `git-hooks` is the function `git_hooks` in `killick/commands/git_hooks.py`.
COMMANDS: dict[str, dict[str, str]] = {
    "Everyday": {
        "run": "Run an agent through Killick: killick run claude",
        "status": "Say whether it is working, and what it saved",
        "receipt": "Show what a session cost, against going direct",
        "memory": "Add, list, search and edit memories",
        "dashboard": "Open the local dashboard",
        "config": "List, get and set settings",
        "doctor": "Check the setup, and say how to mend it",
    },
    "Trying it out": {
        "demo": "See a whole session, against a simulated provider",
        "profile": "Estimate what Killick would have saved on past sessions",
    },
    "Sessions": {
        "overhead": "Show what tools, skills and instructions cost",
        "sessions": "List sessions, with what each cost",
        "prices": "Show models' prices, or download the current ones",
        "inspect": "Show what the model sees now",
        "expand": "Print an original that compaction left out",
    },
    "Memory": {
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
_SHOWS_ALL = "killick.shows_all"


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
        shows_all = ctx.meta.get(_SHOWS_ALL)
        groups = COMMANDS if shows_all else {"Commands": COMMANDS["Everyday"]}
        width = max(len(name) for group in groups.values() for name in group)
        for heading, group in groups.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in group.items()])
        if not shows_all:
            formatter.write_paragraph()
            formatter.write_text("`killick --help-all` lists the rest.")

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


def _show_all(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked and not ctx.resilient_parsing:
        ctx.meta[_SHOWS_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="killick")
@click.option(
    "--help-all",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_all,
    help="List every command and exit.",
)
def killick() -> None:
    """Killick sits between a coding agent and its model API. It makes long sessions cheaper,
    gives every agent one memory, and prints a receipt.

    New here? Try `killick demo`, then `killick run claude`.
    """
