"""`killick forget`."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Protocol

import click

from killick.output import printable
from killick_core.errors import KillickError
from killick_core.local.files import valid_text
from killick_core.local.home import find_home
from killick_core.local.project import named_project
from memory.capture.ingest import ingest_lock
from memory.capture.store import CaptureStore
from memory.knowledge.store import KnowledgeStore
from memory.store.memories import MemoryStore
from proxy.features.compaction_store import CompactionStore
from proxy.store.retention import PlanRetention
from receipts.ledger import Ledger
from receipts.reading import find_session

SHORTEST_PREFIX = 6
CHECKPOINT_SECONDS = 10


class Store(Protocol):
    def forget_session(self, session_id: str) -> int: ...
    def forget_project(self, project_id: str) -> int: ...


@click.command()
@click.argument("session", required=False)
@click.option("--project", type=click.Path(), help="Erase this folder's project.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before erasing a project.")
def forget(session: str | None, project: str | None, yes: bool) -> None:
    """Erase a session, or a whole project, from everything that Killick keeps.

    That is captured messages, memories, receipts, plans and archived originals. The agent's own
    transcripts are left alone, and are not captured again. A memory outlives its session if you
    pinned it or also gave it elsewhere.
    """
    if bool(session) == (project is not None):
        raise click.UsageError("give a SESSION or --project FOLDER")
    home = find_home()
    if project is not None:
        kind, names = "project", [named_project(project).id]
        if not yes:
            click.confirm(f"Erase all that Killick knows of {printable(names[0])}?", abort=True)
    else:
        kind, names = "session", _session_ids(home, session or "")
    with ingest_lock(home, lambda: click.echo("Waiting for an ingest to end…", err=True)):
        held, failures = _erase(home, kind, names)
    failures += _empty_journals(home)
    if failures:
        raise KillickError("\n".join(["not everything is erased yet. Run this again.", *failures]))
    if not held:
        raise KillickError(f"nothing is kept of a {kind} called {printable(names[0])}")
    click.echo(f"Erased {kind} {printable(names[0])}: {', '.join(held)}.")


def _session_ids(home: Path, given: str) -> list[str]:
    """The ids that the stores may know it by."""
    given = valid_text(given)
    captured = CaptureStore(home).session(given)
    ids = [captured.id, captured.wire_id] if captured else [given]
    if not captured:
        with suppress(KillickError):  # it is then tried as it was given
            ids = [find_session(Ledger(home), given)]
    if given not in ids and len(given) < SHORTEST_PREFIX:
        raise KillickError(f"give at least {SHORTEST_PREFIX} characters of the session's id")
    return list(dict.fromkeys(ids))


def _erase(home: Path, kind: str, names: list[str]) -> tuple[list[str], list[str]]:
    """What was held, and what failed. One store's failure does not spare the others."""
    stores: dict[str, Store] = {
        "memories": MemoryStore(home),
        "plans and archived originals": PlanRetention(home),
        "anchors and summaries": CompactionStore(home),
        "documents and links": KnowledgeStore(home),
        "receipts": Ledger(home),
        "captured messages": CaptureStore(home),
    }
    held, failures = [], []
    for content, store in stores.items():
        erase = store.forget_project if kind == "project" else store.forget_session
        try:
            if sum(map(erase, names)):
                held.append(content)
        except KillickError as error:
            failures.append(str(error))
    return held, failures


def _empty_journals(home: Path) -> list[str]:
    """Deleted rows are overwritten in a database, but their old pages stay in its journal."""
    failures = []
    for path in sorted(home.glob("*.db")):
        try:
            with closing(sqlite3.connect(path, CHECKPOINT_SECONDS)) as connection:
                if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    failures.append(f"{path} is busy, so its journal still holds old text")
        except sqlite3.DatabaseError as error:
            failures.append(f"cannot use {path}: {error}")
    return failures
