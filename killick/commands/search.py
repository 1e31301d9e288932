"""`killick search` and `killick show`."""

import time
from datetime import UTC, datetime, timedelta

import click

from killick.output import json_option, print_json, printable
from killick_core.errors import KillickError
from killick_core.local.home import find_home
from killick_core.local.project import current_project, named_project
from killick_core.settings.capture import AGENTS
from memory.capture import inbox
from memory.capture.search import Filter, Hit
from memory.capture.search import search as find
from memory.capture.store import CaptureStore

DAY = click.DateTime(["%Y-%m-%d"])
INBOX_WAIT_SECONDS = 5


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
    """Find the messages of this project's captured sessions that hold every word of QUERY.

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
    store = _store()
    hits = find(store, " ".join(query), within)
    if as_json:
        print_json([vars(hit) | {"at": _iso(hit.at)} for hit in hits])
    elif hits:
        click.echo("\n\n".join(_entry(hit, all_projects) for hit in hits))
    elif not store.exists or not store.sessions():
        click.echo("Nothing has been captured yet. Run `killick ingest`.")
    else:
        wider = "" if all_projects else f" in {printable(chosen.name)}. Try --all-projects"
        click.echo(f"No matches{wider}.")


@click.command()
@click.argument("session")
@json_option
def show(session: str, as_json: bool) -> None:
    """Print what was said in a captured session. The beginning of its id is enough."""
    store = _store()
    found = store.session(session) if store.exists else None
    if not found:
        raise KillickError(f"no captured session is called {session}. `killick search` shows ids.")
    messages = store.messages(found.id)
    if as_json:
        head = {key: getattr(found, key) for key in ("agent", "project", "title", "author", "path")}
        times = {"started": _iso(found.started), "ended": _iso(found.ended)}
        said = [{"role": m.role, "at": _iso(m.at), "text": m.text} for m in messages]
        print_json({"session": found.id} | head | times | {"messages": said})
        return
    click.secho(printable(found.title), bold=True)
    click.secho(_facts(found.id, found.agent, found.project, _sharer(found.author)), dim=True)
    for message in messages:
        colour = "green" if message.role == "user" else "cyan"
        click.secho(f"\n{message.role} · {_local(message.at)}", fg=colour, bold=True)
        click.echo(printable(message.text))


def _store() -> CaptureStore:
    """The store, once it has what a stop hook asked for a moment ago."""
    home = find_home()
    give_up = time.time() + INBOX_WAIT_SECONDS
    while time.time() < give_up and any(map(inbox.is_recent, inbox.waiting(home))):
        time.sleep(0.05)
    return CaptureStore(home)


def _entry(hit: Hit, with_project: bool) -> str:
    project = hit.project if with_project else ""
    facts = _facts(_local(hit.at), hit.agent, hit.session, project, _sharer(hit.author))
    excerpt, done = "", 0
    for start, end in hit.highlights:
        match = click.style(printable(hit.excerpt[start:end]), fg="yellow", bold=True)
        excerpt, done = excerpt + printable(hit.excerpt[done:start]) + match, end
    title = click.style(printable(hit.title), bold=True)
    rest = printable(hit.excerpt[done:])
    return f"{title}\n{click.style(facts, dim=True)}\n  {hit.role}: {excerpt}{rest}"


def _facts(*facts: str) -> str:
    return printable(" · ".join(filter(None, facts)))


def _sharer(author: str) -> str:
    return author and f"shared by {author}, unreviewed"


def _midnight(day: datetime | None, days_later: int = 0) -> float | None:
    try:
        return (day + timedelta(days_later)).timestamp() if day else None
    except (OverflowError, ValueError, OSError) as error:
        raise click.UsageError(f"the year of {day:%Y-%m-%d} is out of range") from error


def _local(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"


def _iso(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"
