"""Reading the ledger. Nothing here creates it."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from killick_core.errors import KillickError
from receipts.entries import EventKind, Figures, Lapse, Pause
from receipts.ledger import IN_DOLLARS, Ledger, storable

_SUMS = ", ".join(f"coalesce(sum({name}), 0)" for name in Figures._fields)
_SPAN = "min(coalesce(folded_from, at)), max(at), count(folded_from)"
_GROUPS = {"session": "session", "project": "project", "day": "date(at, 'unixepoch', 'localtime')"}
_LABELS = ", ".join(
    f"json_group_array(DISTINCT {name}) FILTER (WHERE {name} != '')"
    for name in ("session", "project", "agent", "model")
)
_EVENTS_OF_RUN = (  # a resumed session has events from before the run
    "session IN (SELECT session FROM calls WHERE run = ?)"
    " AND at >= (SELECT min(coalesce(folded_from, at)) FROM calls WHERE run = ?)"
)
_EVENTS_IN_DOLLARS = (
    f"session NOT IN (SELECT session FROM calls GROUP BY session HAVING NOT max({IN_DOLLARS}))"
)


@dataclass(frozen=True)
class Scope:
    """Which calls a receipt covers. With nothing set, all of them."""

    session: str | None = None
    project: str | None = None
    run: str | None = None
    since: float | None = None
    in_dollars: bool = False  # only calls that were billed by the token at a known price


@dataclass(frozen=True)
class Tally:
    """The sums of some events."""

    count: int = 0
    raw_tokens: int = 0
    stored_tokens: int = 0
    cost: int = 0
    label: str = ""


@dataclass(frozen=True)
class Account:
    """The totals of a scope."""

    figures: Figures
    events: dict[str, Tally]  # by kind
    started: float | None = None
    ended: float | None = None
    trimmed: bool = False
    sessions: list[str] = field(default_factory=list)
    projects: list[str] = field(default_factory=list)
    agents: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    unpriced_models: list[str] = field(default_factory=list)
    sub_agents: int = 0
    history: tuple[int, int] = (0, 0)  # the agent's own, and its limit, as of the latest call
    lapses: list[Lapse] = field(default_factory=list)  # of that call's cache
    billed: "Account | None" = None  # the calls that have dollars, if only some of them do

    def tally(self, kind: EventKind) -> Tally:
        return self.events.get(kind, Tally())

    def usd(self, amount: Callable[["Account"], int]) -> float | None:
        """An amount in dollars, over the calls that have any."""
        account = self.billed or self
        return account.figures.usd(amount(account))


@dataclass(frozen=True)
class Offenders:
    """The worst few of each kind of event."""

    sinks: list[Tally] = field(default_factory=list)
    rereads: list[Tally] = field(default_factory=list)
    failures: list[Tally] = field(default_factory=list)
    incidents: list[Tally] = field(default_factory=list)


class Line(NamedTuple):
    """One call, or a day's calls once they are trimmed."""

    at: float
    session: str
    model: str
    figures: Figures
    history_tokens: int  # the agent's own, if this is a call of its main conversation
    compaction: str | None  # why there was one


class StandingCalls(NamedTuple):
    """The calls of one agent in one project that had the same standing context."""

    project: str
    agent: str
    pieces: str  # for `read_sizes`
    calls: int
    tokens: int  # summed over them, as `cost` is
    cost: int


def read_account(ledger: Ledger, scope: Scope) -> Account:
    calls, values = _where(scope, "calls")
    rows = _query(ledger, f"SELECT {_SPAN}, {_SUMS} FROM calls WHERE {calls}", values)
    if not rows:
        return Account(Figures(), {})
    started, ended, folded, *sums = rows[0]
    labels = _query(
        ledger,
        "SELECT session, project, agent, model, thread, max(unpriced) AS unpriced FROM calls"
        f" WHERE {calls} GROUP BY 1, 2, 3, 4, 5 ORDER BY sum(cost) DESC",
        values,
    )

    def distinct(column: str, among: list[sqlite3.Row] = labels) -> list[str]:
        return list(dict.fromkeys(row[column] for row in among if row[column]))

    latest = _query(
        ledger,
        f"SELECT history_tokens, history_limit, lapses FROM calls WHERE {calls}"
        " AND thread = '' AND NOT side AND history_tokens ORDER BY id DESC LIMIT 1",
        values,
    )
    figures = Figures(*sums)
    return Account(
        figures,
        read_tallies(ledger, scope),
        started,
        ended,
        trimmed=folded > 0,
        sessions=distinct("session"),
        projects=distinct("project"),
        agents=distinct("agent"),
        models=distinct("model"),
        unpriced_models=distinct("model", [row for row in labels if row["unpriced"]]),
        sub_agents=len(distinct("thread")),
        history=latest[0][:2] if latest else (0, 0),
        lapses=[Lapse(*each) for row in latest for each in json.loads(row["lapses"] or "[]")],
        billed=_billed(ledger, scope) if figures.usd(0) is None else None,
    )


def _billed(ledger: Ledger, scope: Scope) -> Account | None:
    scope = replace(scope, in_dollars=True)
    calls, values = _where(scope, "calls")
    figures = Figures(*_query(ledger, f"SELECT {_SUMS} FROM calls WHERE {calls}", values)[0])
    has_dollars = figures.cost or figures.direct_cost
    return Account(figures, read_tallies(ledger, scope)) if has_dollars else None


def read_accounts(
    ledger: Ledger, scope: Scope, by: Literal["session", "project", "day"]
) -> dict[str, Account]:
    """Many accounts at once, with only the events that cost money and nothing of the last call."""
    accounts = _grouped(ledger, scope, _GROUPS[by])
    mixed = [key for key, account in accounts.items() if account.figures.usd(0) is None]
    billed = _grouped(ledger, replace(scope, in_dollars=True), _GROUPS[by]) if mixed else {}
    for key in mixed:
        if (part := billed.get(key)) and (part.figures.cost or part.figures.direct_cost):
            accounts[key] = replace(accounts[key], billed=part)
    return accounts


def _grouped(ledger: Ledger, scope: Scope, group: str) -> dict[str, Account]:
    events, values = _where(scope, "events")
    sql = (
        f"SELECT {group}, kind, sum(count), sum(raw_tokens), sum(stored_tokens), sum(cost)"
        f" FROM events WHERE {events} AND kind IN (?, ?) GROUP BY 1, 2"
    )
    charges = defaultdict[str, dict[str, Tally]](dict)
    for key, kind, *sums in _query(
        ledger, sql, [*values, EventKind.SIDE_MODEL, EventKind.EXPANSION]
    ):
        charges[key][kind] = Tally(*sums)
    accounts = {key: Account(Figures(), tallies) for key, tallies in charges.items()}
    calls, values = _where(scope, "calls")
    sql = f"SELECT {group}, {_SPAN}, {_LABELS}, {_SUMS} FROM calls WHERE {calls} GROUP BY 1"
    for key, started, ended, folded, *rest in _query(ledger, sql, values):
        labels, figures = map(json.loads, rest[:4]), Figures(*rest[4:])
        accounts[key] = Account(figures, charges[key], started, ended, folded > 0, *labels)
    return accounts


def read_detail(ledger: Ledger, scope: Scope) -> Offenders:
    events, values = _where(scope, "events")

    def worst(limit: int, label: str, kinds: str, group: str, order: str) -> list[Tally]:
        sql = (
            f"SELECT sum(count), sum(raw_tokens), sum(stored_tokens), 0, {label} FROM events"
            f" WHERE {events} AND kind IN ({kinds}) AND folded_from IS NULL"
            f" GROUP BY {group} ORDER BY {order} DESC, min(id) LIMIT {limit}"
        )
        return [Tally(*row) for row in _query(ledger, sql, values)]

    # The hook and the proxy can both notice a re-read, so each file gets the higher count.
    rereads: dict[str, Tally] = {}
    for tally in worst(6, "file", f"'{EventKind.REREAD}'", "file, source", "sum(count)"):
        rereads.setdefault(tally.label, tally)
    problems = f"'{EventKind.FAIL_OPEN}', '{EventKind.REPAIR}'"
    return Offenders(
        sinks=worst(5, "detail", f"'{EventKind.RESULT}'", "id", "raw_tokens"),
        rereads=list(rereads.values())[:3],
        failures=worst(3, "detail", f"'{EventKind.REPEATED_FAILURE}'", "detail", "sum(count)"),
        incidents=worst(3, "kind || ': ' || detail", problems, "kind, detail", "sum(count)"),
    )


def read_calls(ledger: Ledger, scope: Scope) -> list[Line]:
    calls, values = _where(scope, "calls")
    rows = _query(
        ledger,
        "SELECT *, CASE WHEN compactions THEN (SELECT detail FROM events WHERE kind = ?"
        " AND events.session = calls.session AND events.at = calls.at) END AS reason"
        f" FROM calls WHERE {calls} ORDER BY id",
        [EventKind.COMPACTION, *values],
    )
    return [
        Line(
            at=row["at"],
            session=row["session"],
            model=row["model"],
            figures=Figures(*(row[name] for name in Figures._fields)),
            history_tokens=0 if row["side"] or row["thread"] else row["history_tokens"],
            compaction=row["reason"],
        )
        for row in rows
    ]


def read_charges(ledger: Ledger, session: str) -> list[sqlite3.Row]:
    """A session's events that cost money."""
    sql = "SELECT at, kind, cost FROM events WHERE session = ? AND cost ORDER BY at"
    return _query(ledger, sql, [session])


def read_pause(ledger: Ledger, head: str, now: float) -> float:
    """How long ago a call last had this model and standing context."""
    rows = _query(ledger, "SELECT max(at) FROM calls WHERE head = ? AND at <= ?", [head, now])
    return now - rows[0][0] if rows and rows[0][0] is not None else math.inf


def read_pauses(ledger: Ledger, agent: str, limit: int = 100) -> list[Pause]:
    """The latest in an agent's own conversations that were paid by the token, newest first."""
    sql = (
        "SELECT pause, head, model, hour_failed FROM calls WHERE agent = ? AND pause > 300"
        " AND thread = '' AND NOT side AND NOT on_subscription ORDER BY id DESC LIMIT ?"
    )
    return [Pause(*row) for row in _query(ledger, sql, [agent, limit])]


def read_by_model(ledger: Ledger, *, in_dollars: bool = False) -> dict[tuple[str, ...], Figures]:
    """Totals by agent and model. `in_dollars` leaves out calls whose costs are only weights."""
    calls = IN_DOLLARS if in_dollars else "TRUE"
    rows = _query(
        ledger, f"SELECT agent, model, {_SUMS} FROM calls WHERE {calls} GROUP BY 1, 2", []
    )
    return {(agent, model): Figures(*sums) for agent, model, *sums in rows}


def read_offers(ledger: Ledger, scope: Scope) -> list[StandingCalls]:
    """The latest last."""
    calls, values = _where(scope, "calls")
    sql = (
        "SELECT project, agent, pieces, count(*), sum(standing_tokens), sum(standing_cost)"
        f" FROM calls JOIN inventories ON inventories.id = inventory WHERE {calls}"
        " GROUP BY 1, 2, inventory ORDER BY max(calls.id)"
    )
    return [StandingCalls(*row) for row in _query(ledger, sql, values)]


def read_revision(ledger: Ledger) -> str:
    """A value that changes when rows are added or removed."""
    sql = "SELECT (SELECT max(id) FROM {0}), (SELECT count(*) FROM {0})"
    tables = ("calls", "events")
    return str([tuple(row) for table in tables for row in _query(ledger, sql.format(table), [])])


def list_sessions(ledger: Ledger, scope: Scope, limit: int = -1) -> list[str]:
    """Session ids, the one with the latest call first."""
    calls, values = _where(scope, "calls")
    sql = f"SELECT session FROM calls WHERE {calls} GROUP BY session ORDER BY max(id) DESC LIMIT ?"
    return [row[0] for row in _query(ledger, sql, [*values, limit])]


def list_projects(ledger: Ledger) -> list[str]:
    return [row[0] for row in _query(ledger, "SELECT DISTINCT project FROM calls", []) if row[0]]


def latest_session(ledger: Ledger, project: str | None = None) -> str | None:
    """The session that last did real work. Codex, for one, asks for titles under another id."""
    calls, values = _where(Scope(project=project), "calls")
    for condition in ("NOT side AND cost + direct_tokens", "TRUE"):
        sql = f"SELECT session FROM calls WHERE {calls} AND {condition} ORDER BY id DESC LIMIT 1"
        if rows := _query(ledger, sql, values):
            return str(rows[0][0])
    return None


def latest_calls(ledger: Ledger, project: str | None = None) -> dict[str, float]:
    """When each agent last made a call."""
    calls, values = _where(Scope(project=project), "calls")
    rows = _query(ledger, f"SELECT agent, max(at) FROM calls WHERE {calls} GROUP BY agent", values)
    return {row[0]: row[1] for row in rows}


def stopped_edits(ledger: Ledger, since: float) -> dict[str, str]:
    """Each remark that an edit was stopped, with the last session in which it was."""
    from killick_core.model.call import EDIT_STOPPED  # here, to keep the status line fast

    sql = (
        "SELECT detail, session, max(at) FROM events WHERE kind = ? AND at > ?"
        " AND instr(detail, ?) GROUP BY detail"
    )
    return {row[0]: row[1] for row in _query(ledger, sql, [EventKind.REPAIR, since, EDIT_STOPPED])}


def find_session(ledger: Ledger, given: str) -> str:
    """The session with this id, or the only one whose id starts so."""
    sql = "SELECT DISTINCT session FROM calls WHERE session BETWEEN ? AND ? ORDER BY 1 LIMIT 2"
    found = [row[0] for row in _query(ledger, sql, [given, f"{given}\U0010ffff"])]
    if not found or not given:
        raise KillickError(f"the ledger has no session {given!r}. `killick sessions` lists them.")
    if len(found) > 1 and found[0] != given:
        raise KillickError(f"more than one session starts with {given!r}. Give more of its id.")
    return str(found[0])


def read_tallies(ledger: Ledger, scope: Scope) -> dict[str, Tally]:
    events, values = _where(scope, "events")
    sql = (
        "SELECT kind, sum(count), sum(raw_tokens), sum(stored_tokens), sum(cost) FROM events"
        f" WHERE {events} GROUP BY kind, CASE kind WHEN '{EventKind.REREAD}' THEN source END"
        " ORDER BY sum(count)"  # so that of two witnesses to re-reads, the higher count stays
    )
    return {kind: Tally(*sums) for kind, *sums in _query(ledger, sql, values)}


def _where(scope: Scope, table: str) -> tuple[str, list[object]]:
    conditions = {
        "session = ?": scope.session,
        "project = ?": scope.project,
        "run = ?" if table == "calls" else _EVENTS_OF_RUN: scope.run,
        "at >= ?": scope.since,
        IN_DOLLARS if table == "calls" else _EVENTS_IN_DOLLARS: scope.in_dollars or None,
    }
    given = {sql: value for sql, value in conditions.items() if value is not None}
    values: list[object] = [value for sql, value in given.items() for _ in range(sql.count("?"))]
    return " AND ".join(given) or "TRUE", values


def _query(ledger: Ledger, sql: str, values: list[object]) -> list[sqlite3.Row]:
    if not ledger.database.path.exists():
        return []
    return ledger.database.query(sql, [storable(value) for value in values])
