"""`killick search`."""

from datetime import datetime, timedelta

import click

from killick.output import byline, json_option, local_time, print_json, printable, utc_time
from killick_core.local.home import find_home
from killick_core.local.project import Project, current_project, named_project
from killick_core.settings.capture import AGENTS
from memory.capture import inbox
from memory.capture.search import Filter, MessageHit
from memory.capture.search import search as find
from memory.capture.store import CaptureStore
from memory.recall.prompts import is_question

DAY = click.DateTime(["%Y-%m-%d"])


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--project", type=click.Path(), help="Another project's folder.")
@click.option("--all-projects", is_flag=True, help="Search every project.")
@click.option("--agent", type=click.Choice(AGENTS), help="Only this agent's sessions.")
@click.option("--since", type=DAY, metavar="YYYY-MM-DD", help="From this day on.")
@click.option("--until", type=DAY, metavar="YYYY-MM-DD", help="Up to and including this day.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True)
@json_option
def search(
    query: tuple[str, ...],
    project: str | None,
    all_projects: bool,
    agent: str | None,
    since: datetime | None,
    until: datetime | None,
    limit: int,
    as_json: bool,
) -> None:
    """Search this project's past sessions, with a few words or a question.

    \b
    Examples:
      killick search webhook retries
      killick search "why did we drop Redis?"

    Words match in any inflection. '"A quoted phrase"' and 'prefix*' work too.
    """
    if project and all_projects:
        raise click.UsageError("give --project or --all-projects, not both")
    if since and until and since > until:
        raise click.UsageError("--since is later than --until")
    chosen = current_project() if project is None else named_project(project)
    within = Filter(
        None if all_projects else chosen.id, agent, _midnight(since), _midnight(until, 1), limit
    )
    inbox.wait_until_served(home := find_home())
    store = CaptureStore(home)
    hits = find(store, asked := " ".join(query), within)
    if as_json:
        print_json([vars(hit) | {"at": utc_time(hit.at)} for hit in hits])
        return
    entries = [_entry(hit, all_projects) for hit in hits]
    if store.exists and is_question(asked) and not (all_projects or agent or since or until):
        entries[:0] = _sessions_meant(store, chosen, asked)
    if entries:
        click.echo("\n\n".join(entries))
    elif not store.exists or not store.sessions():
        click.echo("Nothing has been captured yet. Run `killick ingest`.")
    else:
        wider = "" if all_projects else f" in {printable(chosen.name)}. Try --all-projects"
        click.echo(f"No matches{wider}.")


def _sessions_meant(store: CaptureStore, project: Project, question: str) -> list[str]:
    """No message answers "where did we leave off?", but the record of a session does."""
    from memory.brief.handoffs import LONG, card
    from memory.brief.lookup import sessions_asked_about

    heading = click.style("A session that you may mean", bold=True)
    meant = sessions_asked_about(store, project, question)
    return [f"{heading}\n{printable(card(session, LONG))}" for session in meant]


def _entry(hit: MessageHit, with_project: bool) -> str:
    project = hit.project if with_project else ""
    facts = byline(local_time(hit.at), hit.agent, hit.session, project, shared_by=hit.author)
    excerpt, done = "", 0
    for start, end in hit.highlights:
        match = click.style(printable(hit.excerpt[start:end]), fg="yellow", bold=True)
        excerpt, done = excerpt + printable(hit.excerpt[done:start]) + match, end
    title = click.style(printable(hit.title), bold=True)
    rest = printable(hit.excerpt[done:])
    return f"{title}\n{facts}\n  {hit.role}: {excerpt}{rest}"


def _midnight(day: datetime | None, days_later: int = 0) -> float | None:
    try:
        return (day + timedelta(days_later)).timestamp() if day else None
    except (OverflowError, ValueError, OSError) as error:
        raise click.UsageError(f"the year of {day:%Y-%m-%d} is out of range") from error
