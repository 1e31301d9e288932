"""`killick memory list` and `show`."""

import shutil
import sys
import time
from dataclasses import asdict

import click

from killick.commands.memory.workspace import open_workspace
from killick.output import json_option, local_time, print_json, printable, printable_line
from killick_core.fence import clip
from killick_core.model.lifecycle import State
from memory.store import interchange
from memory.store.records import WITHDRAWN, Memory

BAR = 8
_COLOURS = {"fresh": "green", "active": "cyan", "dormant": "yellow"}


@click.command("list")
@click.option("--all", "everything", is_flag=True, help="Archived and superseded ones too.")
@json_option
def list_memories(everything: bool, as_json: bool) -> None:
    """List memories, newest first. JSON always has the archived ones."""
    workspace = open_workspace()
    memories = workspace.store.memories(workspace.project, superseded=True)
    standing = [memory for memory in memories if everything or not memory.superseded_by]
    if as_json:
        print_json([interchange.as_json(memory) for memory in standing])
        return
    if not memories:
        click.echo("No memories yet. Tell an agent a decision, or use `killick memory add TEXT`.")
    shown = [m for m in standing if everything or m.state is not State.ARCHIVED or m.is_standing]
    width = min(max((len(memory.id) for memory in shown), default=0), 24)
    for memory in shown:
        click.echo(_row(memory, width))
    folded = {"archived": len(standing) - len(shown), "superseded": len(memories) - len(standing)}
    if counts := [f"{count} {name}" for name, count in folded.items() if count]:
        click.secho(f"Not shown: {' and '.join(counts)}. Add --all to see them.", dim=True)


@click.command()
@click.argument("id")
@json_option
def show(id: str, as_json: bool) -> None:
    """Print a memory, where it came from, and its history."""
    workspace = open_workspace()
    memory = workspace.store.get(workspace.project, id)
    fields = interchange.as_json(memory) | {"quote": memory.quote}
    history = workspace.store.history(memory)
    if as_json:
        print_json(fields | {"history": [asdict(event) for event in history]})
        return
    click.echo(f"{printable(memory.text)}\n")
    fields["flags"] = memory.flags(time.time())
    for name, value in fields.items():
        if value and name not in ("text", "trigger", "statement"):
            text = ", ".join(value) if isinstance(value, tuple) else str(value)
            text = "yes" if value is True else printable(text).replace("\n", "\n" + " " * 15)
            click.echo(f"{name.replace('_', ' '):15}{text}")
    click.echo()
    for event in history:
        click.echo(f"{local_time(event.at)}  {printable_line(f'{event.what} {event.detail}')}")


def _row(memory: Memory, id_width: int) -> str:
    badge = "superseded" if memory.superseded_by else memory.state.value
    if memory.superseded_by == WITHDRAWN:
        badge = WITHDRAWN
    elif memory.is_standing and memory.state in (State.DORMANT, State.ARCHIVED):
        badge = "standing"  # it is in force, however long since it came up
    filled = round(memory.relevance * BAR)
    marks = {"pinned": memory.pinned, "user-wide": not memory.project}
    notes = [*(name for name, applies in marks.items() if applies), *memory.flags(time.time())]
    text = printable_line(" ".join([*(f"[{note}]" for note in notes), memory.text]))
    lead = f"{printable_line(memory.id):{id_width}}  "
    gauge = f"{badge:10} {'█' * filled}{'░' * (BAR - filled)}"
    kind = f"  {printable_line(memory.kind):11}  "
    if sys.stdout.isatty():
        text = clip(text, max(20, shutil.get_terminal_size().columns - len(lead + gauge + kind)))
    return (
        lead + click.style(gauge, fg=_COLOURS.get(badge), dim=badge not in _COLOURS) + kind + text
    )


COMMANDS = (list_memories, show)
