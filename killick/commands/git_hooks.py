"""`killick git-hooks`: tying decisions to the commits that carry them out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from killick_core.errors import file_errors
from killick_core.local.home import find_home
from killick_core.local.project import current_project, project_at
from memory.knowledge import commit_hook


@click.group("git-hooks")
def git_hooks() -> None:
    """Tie decisions to commits, so that an agent can be told why a file is as it is."""


@git_hooks.command()
def install() -> None:
    """Add Killick to this repository's post-commit hook. Your own hook keeps working."""
    with _the_hook() as hook:
        commit_hook.install(hook, find_home())
    click.echo(f"Installed in {hook}. It never fails a commit.")
    if ".git" not in hook.parts:
        click.echo("That is your core.hooksPath. The hook names local paths: do not commit it.")


@git_hooks.command()
def uninstall() -> None:
    """Put the post-commit hook back as it was."""
    with _the_hook() as hook:
        removed = commit_hook.uninstall(hook)
    click.echo(f"Removed from {hook}." if removed else f"Killick was not in {hook}.")


@git_hooks.command("post-commit", hidden=True)
def post_commit() -> None:
    from memory.knowledge.commits import note_commit
    from memory.knowledge.links import Links
    from memory.knowledge.store import KnowledgeStore
    from memory.store.memories import MemoryStore

    home, project = find_home(), project_at(Path.cwd())
    links = Links(KnowledgeStore(home, wait_seconds=2), project.id)
    note_commit(project, links, MemoryStore(home, wait_seconds=2))


@contextmanager
def _the_hook() -> Iterator[Path]:
    hook = commit_hook.hook_path(current_project().root)
    with file_errors("change", hook):
        yield hook
