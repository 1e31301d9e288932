"""The ledger. Any number of processes may write to it, and it is cheap enough for a hook."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from killick_core.errors import KillickError
from killick_core.local.database import Database
from killick_core.local.files import valid_text
from killick_core.model.usage import Usage
from receipts.entries import CallEntry, Event, EventKind, Figures, Source
from receipts.standing_records import TABLES, StandingRecords

if TYPE_CHECKING:
    from killick_core.settings import Settings

DAY = 86_400
AT_WORK_SECONDS = 3600  # an event with no session belongs to none that is idle for longer
IN_DOLLARS = "NOT unpriced AND NOT on_subscription"  # other calls' costs are only weights

MIGRATIONS = [
    """
    CREATE TABLE calls (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, session TEXT NOT NULL,
        thread TEXT DEFAULT '', project TEXT, run TEXT, agent TEXT, model TEXT,
        side INTEGER DEFAULT 0, history_tokens INTEGER DEFAULT 0, history_limit INTEGER DEFAULT 0,
        token_cost INTEGER DEFAULT 0, chain BLOB, trace TEXT,
        folded_from REAL,  -- set if the row is the sum of the calls from then until `at`
        requests INTEGER, failed INTEGER, cancelled INTEGER, answered INTEGER,
        missing_usage INTEGER, unpriced INTEGER, on_subscription INTEGER, past_limit INTEGER,
        compactions INTEGER, cold_gaps INTEGER, cold_tokens INTEGER, planning_micros INTEGER,
        fresh INTEGER, cache_read INTEGER, cache_write INTEGER, cache_write_1h INTEGER,
        output INTEGER, cost INTEGER,
        direct_tokens INTEGER, direct_cache_read INTEGER, direct_cost INTEGER,
        by_compaction INTEGER, by_summaries INTEGER, by_injections INTEGER, by_rewrites INTEGER,
        by_expansions INTEGER, by_markers INTEGER, by_answers INTEGER,
        observed INTEGER, observed_tokens INTEGER, observed_saving INTEGER
    );
    CREATE INDEX calls_by_session ON calls (session);
    CREATE INDEX calls_by_chain ON calls (chain) WHERE chain IS NOT NULL;
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, session TEXT NOT NULL, project TEXT,
        source TEXT, kind TEXT, file TEXT DEFAULT '', detail TEXT DEFAULT '', key TEXT DEFAULT '',
        raw_tokens INTEGER, stored_tokens INTEGER, count INTEGER, cost INTEGER, folded_from REAL
    );
    CREATE INDEX events_by_session ON events (session, key);
    """,
    """
    ALTER TABLE calls ADD COLUMN estimated INTEGER DEFAULT 0;
    ALTER TABLE calls ADD COLUMN by_standing_lifetime INTEGER DEFAULT 0;
    ALTER TABLE calls ADD COLUMN by_history_lifetime INTEGER DEFAULT 0;
    ALTER TABLE calls ADD COLUMN head TEXT DEFAULT '';
    ALTER TABLE calls ADD COLUMN pause REAL DEFAULT 0;
    ALTER TABLE calls ADD COLUMN hour_failed INTEGER DEFAULT 0;
    ALTER TABLE calls ADD COLUMN lapses TEXT DEFAULT '';
    CREATE INDEX calls_by_head ON calls (head, at);
    CREATE INDEX calls_after_pauses ON calls (agent) WHERE pause > 300;
    """,
    """
    ALTER TABLE calls ADD COLUMN by_mcp_tools INTEGER DEFAULT 0;
    ALTER TABLE calls ADD COLUMN by_built_ins INTEGER DEFAULT 0;
    ALTER TABLE calls ADD COLUMN by_instructions INTEGER DEFAULT 0;
    ALTER TABLE calls ADD COLUMN by_own_tools INTEGER DEFAULT 0;
    ALTER TABLE calls ADD COLUMN standing_tokens INTEGER DEFAULT 0;
    ALTER TABLE calls ADD COLUMN standing_cost INTEGER DEFAULT 0;
    ALTER TABLE calls ADD COLUMN inventory TEXT DEFAULT '';
    CREATE TABLE inventories (id TEXT PRIMARY KEY, pieces TEXT NOT NULL);
    CREATE TABLE offers (
        session TEXT, project TEXT, agent TEXT, at REAL, inventory TEXT,
        UNIQUE (session, project, inventory)
    );
    CREATE INDEX offers_by_project ON offers (project, agent);
    CREATE TABLE uses (
        session TEXT, project TEXT, agent TEXT, at REAL, key TEXT,
        PRIMARY KEY (session, project, key)
    ) WITHOUT ROWID;
    """,
    """
    UPDATE events SET detail = redact(detail) WHERE detail != redact(detail);
    UPDATE events SET file = redact(file) WHERE file != redact(file);
    """,
]

_LABELS = tuple(field.name for field in fields(CallEntry) if field.name != "figures")
_EVENT_COLUMNS = tuple(field.name for field in fields(Event))
# For each table, what a folded row keeps apart and what it adds up.
_FOLDS = {
    "calls": (("session", "thread", "side", "project", "run", "agent", "model"), Figures._fields),
    "events": (
        ("session", "project", "source", "kind"),
        ("raw_tokens", "stored_tokens", "count", "cost"),
    ),
}


def _insert(table: str, columns: Sequence[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


_INSERT_CALL = _insert("calls", _LABELS + Figures._fields)
_INSERT_EVENT = _insert("events", _EVENT_COLUMNS)


class Ledger:
    def __init__(self, home: Path, *, wait_seconds: float = 10) -> None:
        self.database = Database(home / "ledger.db", MIGRATIONS, wait_seconds=wait_seconds)
        self.standing = StandingRecords(self.database)

    def record(self, entry: CallEntry, events: Iterable[Event] = ()) -> None:
        """Enter a call with its events, all or nothing."""
        row = [storable(getattr(entry, name)) for name in _LABELS]
        with self.database.transaction() as connection:
            connection.execute(_INSERT_CALL, (*row, *entry.figures))
            connection.executemany(_INSERT_EVENT, map(_event_row, events))

    def note(self, event: Event) -> None:
        """Enter an event. If the ledger cannot be written, say so and let the caller go on."""
        try:
            with self.database.transaction() as connection:
                connection.execute(_INSERT_EVENT, _event_row(self._placed(event)))
        except KillickError as error:
            print(f"killick: the {event.kind} is not in the ledger: {error}", file=sys.stderr)

    def note_side_model(
        self, settings: "Settings", purpose: str, usage: Usage, session: str = "", project: str = ""
    ) -> float:
        """Charge a call to `settings.model`, such as a summary, and return its cost if priced."""
        from killick_core.model.billing import billing_of
        from receipts.prices import tariff_for

        tariff = tariff_for(
            billing_of(settings.model.api), settings.model.name, settings, time.time()
        )
        cost = tariff.cost(usage) if tariff.priced else 0
        event = Event(
            EventKind.SIDE_MODEL, Source.PROXY, session, project, detail=purpose, cost=cost
        )
        self.note(replace(event, stored_tokens=usage.input + usage.output))
        return cost

    def trace_of(self, session: str, chains: Iterable[bytes]) -> str | None:
        """The latest trace for the first of these histories that has one.

        The session's own comes first. Another's serves a fork, or a resume under a new id.
        """
        sql = (
            "SELECT session = ?, trace FROM calls WHERE chain = ? ORDER BY 1 DESC, id DESC LIMIT 1"
        )
        inherited = None
        for chain in chains:
            for is_own, trace in self.database.query(sql, (storable(session), chain)):
                if is_own:
                    return str(trace)
                inherited = inherited or trace
        return inherited

    def session_of_run(self, run: str) -> str:
        """The one that was last answered in a `killick run`, or failing that, last asked."""
        sql = (
            "SELECT session FROM calls WHERE run = ? AND thread = '' AND NOT side"
            " ORDER BY history_tokens > 0 DESC, id DESC LIMIT 1"
        )
        row = self.database.first(sql, (run,)) if self.database.path.exists() else None
        return row[0] if row else ""

    def has_seen(self, session: str, key: str) -> bool:
        sql = "SELECT 1 FROM events WHERE session = ? AND key = ? LIMIT 1"
        return self.database.first(sql, (storable(session), key)) is not None

    def restate(self, session: str, stored_tokens: Mapping[str, int]) -> None:
        """Say how much of each tool result, by key, the model still sees."""
        with self.database.transaction() as connection:
            connection.executemany(
                "UPDATE events SET stored_tokens = min(?, raw_tokens)"
                " WHERE session = ? AND key = ? AND kind = 'result'",
                ((tokens, storable(session), key) for key, tokens in stored_tokens.items()),
            )

    def trim(self, before: float) -> int:
        """Fold each session that has been idle since `before` into daily sums.

        No total changes. Returns how many sessions lost their detail.
        """
        if not self.database.path.exists():
            return 0
        self.standing.trim(before)
        idle = self.database.query(
            "SELECT session FROM (SELECT session, at, folded_from FROM calls"
            " UNION ALL SELECT session, at, folded_from FROM events)"
            " GROUP BY session HAVING max(at) < ? AND count(*) > count(folded_from)",
            (before,),
        )
        for (session,) in idle:
            with self.database.transaction() as connection:
                for table, (labels, sums) in _FOLDS.items():
                    detail = f"FROM {table} WHERE session = ? AND at < ? AND folded_from IS NULL"
                    kept, summed = ", ".join(labels), ", ".join(f"sum({name})" for name in sums)
                    billed = f", {IN_DOLLARS}" * (table == "calls")
                    # A folded row takes its last call's id, which keeps the order of sessions.
                    connection.execute(
                        f"REPLACE INTO {table} (id, at, folded_from, {kept}, {', '.join(sums)})"
                        f" SELECT max(id), max(at), min(at), {kept}, {summed} {detail}"
                        f" GROUP BY {kept}, date(at, 'unixepoch', 'localtime'){billed}",
                        (session, before),
                    )
                    connection.execute(f"DELETE {detail}", (session, before))
        return len(idle)

    def forget_session(self, session_id: str) -> int:
        return self._forget("session = :id", session_id)

    def forget_project(self, project_id: str) -> int:
        # A side request, such as a title, belongs to a session but often names no project.
        sessions = "SELECT session FROM calls WHERE project = :id"
        beside = self._forget(f"project = '' AND session IN ({sessions})", project_id)
        return beside + self._forget("project = :id", project_id)

    def close(self) -> None:
        self.database.close()

    def _forget(self, condition: str, name: str) -> int:
        if not self.database.path.exists():
            return 0
        with self.database.transaction() as connection:
            statements = (f"DELETE FROM {table} WHERE {condition}" for table in (*_FOLDS, *TABLES))
            rows = sum(connection.execute(s, {"id": storable(name)}).rowcount for s in statements)
            self.standing.drop_unoffered()
        return rows

    def _placed(self, event: Event) -> Event:
        """With the session and project that it belongs to, and an expansion with its price."""
        columns = "SELECT at, session, project, token_cost FROM calls"
        if event.session:
            sql = f"{columns} WHERE session = ? AND NOT side ORDER BY id DESC LIMIT 1"
            call = self.database.first(sql, (storable(event.session),))
        else:
            sql = f"{columns} WHERE ? IN ('', project) AND NOT side ORDER BY id DESC LIMIT 1"
            call = self.database.first(sql, (storable(event.project),))
        if not call or (not event.session and call["at"] < time.time() - AT_WORK_SECONDS):
            return event
        is_expansion = event.kind is EventKind.EXPANSION
        return replace(
            event,
            session=call["session"],
            project=call["project"] or event.project,
            cost=event.stored_tokens * call["token_cost"] if is_expansion else event.cost,
        )


def _event_row(event: Event) -> list[object]:
    row = vars(event) | {"at": time.time() if event.at is None else event.at}
    return [storable(row[name]) for name in _EVENT_COLUMNS]


def storable(value: object) -> object:
    """SQLite refuses the lone surrogates that headers and file names can hold."""
    if isinstance(value, str) and not value.isascii():
        return valid_text(value)
    return value
