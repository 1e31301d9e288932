"""What was spent and saved: by day, by project, by session, and on standing context."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

from killick_core.fence import clip, one_line
from killick_core.local.project import project_with_id
from killick_core.model.conversation import Json
from killick_core.settings.live import LiveSettings
from memory.brief.store import KEPT_HANDOFFS
from memory.capture.selection import TITLE_CHARACTERS
from proxy.dashboard.projects import known_projects
from proxy.dashboard.query import Query, choice, page_of, scope_of
from proxy.stores import Stores
from receipts.overhead import overhead_for
from receipts.reading import Account, latest_session, read_account, read_accounts
from receipts.summary import summarise

PAGE_SIZE = 50
FIGURES = (
    *("requests", "compactions", "input_tokens", "direct_input_tokens", "avoided_tokens"),
    *("cost_usd", "direct_cost_usd", "saved_usd", "saved_percent", "requests_without_dollars"),
)
ORDERS: dict[str, Callable[[Json], Any]] = {
    "ended": lambda row: row["ended"],
    "project": lambda row: row["project_name"].casefold(),
    "requests": lambda row: row["requests"],
    "input": lambda row: row["input_tokens"],
    "cost": lambda row: (row["cost_usd"] or 0, row["input_tokens"]),
    "saved": lambda row: (row["saved_usd"] or 0, row["saved_percent"]),
}


class Spending:
    def __init__(self, stores: Stores, settings: LiveSettings) -> None:
        self._stores, self._ledger, self._settings = stores, stores.ledger, settings

    def overview(self, query: Query) -> Json:
        scope = scope_of(query)
        whole = read_account(self._ledger, scope)
        days = read_accounts(self._ledger, scope, "day")
        projects = read_accounts(self._ledger, scope, "project")
        rows = [_figures(account) | {"project": id} for id, account in projects.items()]
        observed = summarise(whole).observed
        return {
            "is_new": latest_session(self._ledger) is None,
            "total": _figures(whole),
            "observed": observed and asdict(observed),
            "days": [
                {"day": day} | (_figures(days[day]) if day in days else {})
                for day in _calendar(list(days), scope.since)
            ],
            "projects": sorted(rows, key=ORDERS["cost"], reverse=True),
        }

    def overhead(self, query: Query) -> Json:
        scope, home = scope_of(query), self._stores.home
        project = project_with_id(scope.project, home) if scope.project else None
        return asdict(overhead_for(home, self._settings.read(project).standing, scope))

    def sessions(self, query: Query) -> Json:
        """One page, and the totals of all that match. Only calls in the scope are counted."""
        words = query.get("search", "").casefold().split()
        rows = [row for row in self._rows(query) if all(word in _text(row) for word in words)]
        rows.sort(key=ORDERS["ended"], reverse=True)
        rising = choice(query, "order", ("asc", "desc"), "desc") == "asc"
        rows.sort(key=ORDERS[choice(query, "sort", ORDERS, "ended")], reverse=not rising)
        page, shown = page_of(rows, query, PAGE_SIZE)
        return {
            "is_new": latest_session(self._ledger) is None,
            "total": _total(rows),
            "page": page,
            "sessions": shown,
        }

    def _rows(self, query: Query) -> list[Json]:
        names = {project["id"]: project["name"] for project in known_projects(self._stores)}
        titles = session_titles(self._stores, names)
        return [
            _figures(account)
            | {
                "id": session,
                "title": titles.get(session, ""),
                "project_name": ", ".join(names.get(id, id) for id in account.projects),
                "agents": account.agents,
                "models": account.models,
                "ended": account.ended,
            }
            for session, account in read_accounts(self._ledger, scope_of(query), "session").items()
            if account.figures.requests
        ]


def session_titles(stores: Stores, projects: Iterable[str]) -> dict[str, str]:
    """A captured transcript's title, or else the first prompt that a hand-off has kept."""
    titles = {
        session.id: clip(session.handoff.prompts[0], TITLE_CHARACTERS)
        for project in projects
        for session in stores.briefs.past_sessions(project, KEPT_HANDOFFS)
    }
    captured = stores.capture.sessions() if stores.capture.exists else []
    return titles | {s.wire_id: one_line(s.title) for s in captured if s.title and not s.author}


def _figures(account: Account) -> Json:
    summary = summarise(account)
    counts = {"sessions": len(account.sessions), "failed": account.figures.failed}
    return {name: getattr(summary, name) for name in FIGURES} | counts


def _total(rows: Sequence[Json]) -> Json:
    def total(name: str) -> float | None:
        known = [row[name] for row in rows if row[name] is not None]
        return sum(known) if known else None

    summed = (name for name in FIGURES if name != "saved_percent")
    return {name: total(name) for name in summed} | {"sessions": len(rows)}


def _text(row: Json) -> str:
    facts = (row["id"], row["title"], row["project_name"], *row["agents"], *row["models"])
    return " ".join(facts).casefold()


def _calendar(days: Sequence[str], since: float | None) -> list[str]:
    """Every day of the period, the idle ones too."""
    dates = [*map(date.fromisoformat, days), date.today()]
    first = min(dates) if since is None else date.fromtimestamp(since)
    return [str(first + timedelta(n)) for n in range((max(dates) - first).days + 1)]
