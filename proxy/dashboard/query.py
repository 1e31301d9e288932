"""Reading what the page asks for. Every value is a string."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from typing import TypeVar

from killick_core.errors import KillickError
from receipts.reading import Scope

LONGEST_PERIOD = 36_500  # days

Query = Mapping[str, str]
T = TypeVar("T")


def number(query: Query, name: str, default: int) -> int:
    given = query.get(name, str(default))
    if not (given.isdecimal() and len(given) < 10):
        raise KillickError(f"{name} should be a whole number")
    return int(given)


def choice(query: Query, name: str, choices: Collection[str], default: str = "") -> str:
    if (given := query.get(name, default)) not in choices:
        raise KillickError(f"{name} should be one of {', '.join(choices)}")
    return given


def page_of(rows: Sequence[T], query: Query, size: int) -> tuple[int, Sequence[T]]:
    """Its number, from 1, and its rows. One past the end gives the last."""
    size = number(query, "limit", size) or 1
    page = max(1, min(number(query, "page", 1), -(-len(rows) // size)))
    return page, rows[(page - 1) * size : page * size]


def scope_of(query: Query) -> Scope:
    """`days` counts whole days, today included, and 0 is all of them."""
    days = min(number(query, "days", 0), LONGEST_PERIOD)
    midnight = datetime.combine(date.today() - timedelta(days - 1), time())
    return Scope(project=query.get("project"), since=midnight.timestamp() if days else None)
