"""The project, settings and store that the memory commands work on."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from killick.output import printable, progress_bar
from killick_core.local.home import find_home
from killick_core.local.project import current_project
from killick_core.settings import Settings
from killick_core.settings.load import load_settings
from memory.store.memories import MemoryStore

if TYPE_CHECKING:
    from memory.recall.ranking import Searcher

user_option = click.option(
    "--user", "user_wide", is_flag=True, help="User-wide: for every project, not just this one."
)


@dataclass(frozen=True)
class Workspace:
    home: Path
    project: str
    settings: Settings
    store: MemoryStore


def open_workspace() -> Workspace:
    home, project = find_home(), current_project()
    store = MemoryStore(home)
    click.get_current_context().call_on_close(store.close)
    return Workspace(home, project.id, load_settings(home, project), store)


def ready_searcher(workspace: Workspace) -> "Searcher":
    """A searcher with everything embedded. Unlike the proxy, this waits for the model."""
    from memory.recall.ranking import Searcher

    searcher = Searcher(workspace.home, workspace.settings)
    click.get_current_context().call_on_close(searcher.store.close)
    with progress_bar("Loading the embedding model") as progress:
        searcher.embedder.wait()
        searcher.index(workspace.project).build(lambda *counts: progress("Embedding", *counts))
    if problem := searcher.embedder.problem:
        click.echo(f"Warning: ranking by keywords alone: {printable(problem)}", err=True)
    return searcher
