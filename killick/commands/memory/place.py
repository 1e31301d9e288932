"""What the memory commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from killick.output import printable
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
class Place:
    home: Path
    project: str
    settings: Settings
    store: MemoryStore


def here() -> Place:
    home, project = find_home(), current_project()
    store = MemoryStore(home)
    click.get_current_context().call_on_close(store.close)
    return Place(home, project.id, load_settings(home, project), store)


def ready_searcher(place: Place) -> "Searcher":
    """A searcher with everything embedded. Unlike the proxy, this waits for the model."""
    from rich.console import Console
    from rich.progress import Progress

    from memory.recall.ranking import Searcher

    searcher = Searcher(place.home, place.settings)
    click.get_current_context().call_on_close(searcher.store.close)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Loading the embedding model", total=None)
        searcher.embedder.wait()
        searcher.index(place.project).build(
            lambda done, total: progress.update(
                task, description="Embedding", completed=done, total=total
            )
        )
    if problem := searcher.embedder.problem:
        click.echo(f"Warning: ranking by keywords alone: {printable(problem)}", err=True)
    return searcher


def line(text: str) -> str:
    return printable(" ".join(text.split()))
