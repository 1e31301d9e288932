"""`killick docs`: the project's Markdown, made available to recall."""

from dataclasses import asdict
from pathlib import Path

import click

from killick.commands.ingest import progress_bar
from killick.output import json_option, print_json, printable
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from killick_core.local.project import Project, current_project, project_at
from killick_core.settings.load import load_settings
from memory.documents.collection import Differences, Documents
from memory.index.embedder import shared_embedder
from memory.index.live import LiveIndex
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
    lines += [*_skipped(found), f"{len(found.unchanged)} up to date{advice}."]
    click.echo(printable("\n".join(lines)))


def project_to_read(root: Path | None = None) -> Project:
    """The current project, unless the command was pointed at something else."""
    project, here = current_project(), project_at(Path.cwd())
    if root is None and here.id != project.id and (here.root / ".git").exists():
        root = here.root  # KILLICK_PROJECT_DIR names one repository, and this is another
    if root is not None and root.resolve() != project.root:
        raise KillickError(
            f"{root.resolve()} is not the root of this project, which is {project.root}. "
            "A project takes only its own documents: run this in the one that you mean."
        )
    if project.root in (Path.home().resolve(), Path(project.root.anchor)):
        raise KillickError(f"{project.root} is not a project. Run this in a project's folder.")
    return project


def ingest_documents(home: Path, project: Project) -> Differences:
    embedder = shared_embedder(home, load_settings(home, project).embeddings)
    documents = Documents(KnowledgeStore(home), project)
    differences = documents.ingest()
    if documents.revision():
        with progress_bar() as progress:
            progress("Loading the embedding model", 0, 0)
            if embedder.wait():
                LiveIndex(documents, embedder).build(lambda *n: progress("Embedding", *n))
    if embedder.problem:
        warning = f"Keywords will serve until there is an embedding model: {embedder.problem}"
        click.echo(printable(warning), err=True)
    return differences


def summary(found: Differences) -> str:
    states = ("new", "changed", "removed", "unchanged")
    counts = ", ".join(f"{len(paths)} {s}" for s in states if (paths := getattr(found, s)))
    none = "none found in the project's root, its READMEs, docs/ or decision records"
    return printable("\n".join([*_skipped(found), f"Documents: {counts or none}."]))


def _skipped(found: Differences) -> list[str]:
    return [f"skipped  {path}: {why}" for path, why in found.skipped.items()]
