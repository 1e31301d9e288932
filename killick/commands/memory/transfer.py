"""`killick memory import` and `export`."""

import json
import os
import sys
from functools import partial
from pathlib import Path

import click

from killick.commands.memory.workspace import open_workspace, ready_searcher, user_option
from killick_core.errors import file_errors
from killick_core.local.files import decode_text, read_text
from memory.store import interchange

_FILE = click.Path(dir_okay=False, allow_dash=True)


@click.command("import")
@click.argument("file", type=_FILE)
@user_option
def import_memories(file: str, user_wide: bool) -> None:
    """Add the memories in FILE, all or none.

    FILE is JSON Lines of {"id": …, "text": …}, or a global_memory.json or session_memory.json.
    A row replaces the memory that has its id.
    """
    workspace = open_workspace()
    project = None if user_wide else workspace.project
    name = "standard input" if file == "-" else file
    text = decode_text(sys.stdin.buffer.read(), name) if file == "-" else read_text(Path(file))
    memories = interchange.parse(text, name, project, workspace.settings.memory.lifecycle)
    stored = interchange.store_imported(workspace.store, project, memories)
    known = f" {len(memories) - stored} were known already." if stored < len(memories) else ""
    click.echo(f"Imported {_counted(stored)}.{known}")
    if stored and workspace.settings.embeddings.enabled:
        ready_searcher(workspace)


@click.command()
@click.argument("file", type=_FILE, default="-")
@user_option
def export(file: str, user_wide: bool) -> None:
    """Write this project's memories as JSON Lines, to FILE or standard output."""
    workspace = open_workspace()
    project = None if user_wide else workspace.project
    listed = workspace.store.memories(project, superseded=True)
    own = sorted((m for m in listed if m.project == project), key=lambda memory: memory.key)
    rows = (interchange.as_json(memory) | {"thread": memory.thread} for memory in own)
    content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    if file == "-":
        click.echo(content, nl=False)
        return
    with file_errors("write", file), open(file, "wb", opener=partial(os.open, mode=0o600)) as out:
        out.write(content)
    click.echo(f"Exported {_counted(len(own))}.")


def _counted(count: int) -> str:
    return "1 memory" if count == 1 else f"{count} memories"


COMMANDS = (import_memories, export)
