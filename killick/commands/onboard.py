"""`killick onboard`: everything that a project can teach Killick, in one command."""

import click

from killick.documents import ingest_documents, project_to_read, summary
from killick.output import printable, progress_bar
from killick_core.local.home import find_home
from killick_core.settings.load import load_settings
from memory.capture.ingest import ingest
from memory.knowledge.goal import write_goal


@click.command()
@click.option("--goal", default="", metavar="TEXT", help="What the project is working towards.")
def onboard(goal: str) -> None:
    """Learn this project from its documents and past sessions, and write .killick/goal.md.

    It is safe to run again: only what is new is added.
    """
    home, project = find_home(), project_to_read()
    click.echo(summary(ingest_documents(home, project)))
    with progress_bar("Looking for transcripts") as progress:
        reports = ingest(home, load_settings(home, project), project=project, progress=progress)
    read, memories = sum(r.read for r in reports), sum(r.memories for r in reports)
    click.echo(f"Past sessions: {read} read, new memories: {memories}.")
    for problem in (p for r in reports for p in dict.fromkeys([r.error, *r.problems]) if p):
        click.echo(printable(f"Skipped: {problem}"), err=True)
    click.echo(printable(f"Goal: {write_goal(project.root, goal)}"))
    click.echo("Next: `killick git-hooks install` ties decisions to commits.")
