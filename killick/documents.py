"""Indexing a project's documents, for `killick docs` and `killick onboard`."""

from pathlib import Path

import click

from killick.output import printable, progress_bar
from killick_core.errors import KillickError
from killick_core.local.project import Project, current_project, project_at
from killick_core.settings.load import load_settings
from memory.documents.collection import Differences, Documents
from memory.index.embedder import shared_embedder
from memory.index.live import LiveIndex
from memory.knowledge.store import KnowledgeStore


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
        with progress_bar("Loading the embedding model") as progress:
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
    return printable("\n".join([*skipped_lines(found), f"Documents: {counts or none}."]))


def skipped_lines(found: Differences) -> list[str]:
    return [f"skipped  {path}: {why}" for path, why in found.skipped.items()]
