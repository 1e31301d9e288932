"""`killick docs`: the project's Markdown, made available to recall."""

from dataclasses import asdict
from pathlib import Path

import click

from killick.documents import ingest_documents, project_to_read, skipped_lines, summary
from killick.output import json_option, print_json, printable
from killick_core.local.home import find_home
from killick_core.local.project import current_project
from memory.documents.collection import Documents
from memory.knowledge.store import KnowledgeStore


@click.group()
def docs() -> None:
    """Index the project's documents, so that prompts recall the passages they need."""


@docs.command()
@click.argument("root", required=False, type=click.Path(exists=True, path_type=Path))
@json_option
def ingest(root: Path | None, as_json: bool) -> None:
    """Read new and changed documents, and drop those that are gone.

    ROOT, if given, must be the root of the current project.
    """
    differences = ingest_documents(find_home(), project_to_read(root))
    if as_json:
        print_json(asdict(differences))
    else:
        click.echo(summary(differences))


@docs.command()
@json_option
def status(as_json: bool) -> None:
    """Show which documents have changed since they were ingested."""
    found = Documents(KnowledgeStore(find_home()), current_project()).status()
    if as_json:
        print_json(asdict(found))
        return
    stale = {"new": found.new, "changed": found.changed, "removed": found.removed}
    lines = [f"{state:8} {path}" for state, paths in stale.items() for path in paths]
    advice = f", {len(lines)} stale. Run `killick docs ingest`" if lines else ""
    lines += [*skipped_lines(found), f"{len(found.unchanged)} up to date{advice}."]
    click.echo(printable("\n".join(lines)))
