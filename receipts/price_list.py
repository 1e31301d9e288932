"""The makers' list prices: those shipped in `price_list.json`, and any that the user fetched."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from killick_core.errors import KillickError, file_errors

SHIPPED = Path(__file__).with_name("price_list.json")
FETCHED = "prices.json"  # in Killick's home

Tiers = list[tuple[int, dict[str, float]]]  # prices by category, above so many input tokens
Periods = list[tuple[str, Tiers]]  # each from an ISO date


@dataclass(frozen=True, eq=False)
class Listing:
    id: str
    match: str
    window: int | None
    periods: Periods
    services: dict[str, Periods] = field(default_factory=dict)  # fast, priority, flex, ...

    @property
    def has_cache(self) -> bool:
        return any("cache_read" in prices for _, tiers in self.periods for _, prices in tiers)

    def tiers_on(self, day: str, service: str = "") -> Tiers:
        periods = self.services.get(service, self.periods)
        begun = (tiers for start, tiers in reversed(periods) if start <= day)
        return next(begun, periods[0][1])


@dataclass(frozen=True, eq=False)
class PriceList:
    source: str
    models: list[Listing]
    updates: str = ""  # the source of the shipped list, when this one was fetched

    def listing_of(self, name: str) -> Listing | None:
        names = (name, re.sub(r"-(20\d\d)(\d\d)(\d\d)$", r"-\1-\2-\3", name))
        # Compiling a pattern is the slow part, so only the family's are tried.
        for listing in self._family_of(name):
            if any(re.match(listing.match, each) for each in names):
                return listing
        return None

    def nearest_to(self, name: str) -> Listing | None:
        """The family's model of the same line, such as Opus, and the latest that is no newer."""
        words, version = _words(name), version_of(name)

        def likeness(listing: Listing) -> tuple[int, bool, tuple[int, ...], int]:
            its_words, its_version = _words(listing.id), version_of(listing.id)
            older = its_version <= version
            nearness = its_version if older else tuple(-part for part in its_version)
            return len(words & its_words), older, nearness, -len(its_words)

        relatives = (each for each in self._family_of(name) if each.window and each.has_cache)
        return max(relatives, key=likeness, default=None)

    def _family_of(self, name: str) -> list[Listing]:
        return [each for each in self.models if _family(each.id) == _family(name)]


def prices_in(home: Path) -> PriceList:
    """The prices in force. A running proxy notices a refresh at its next call."""
    path = home / FETCHED
    with suppress(OSError):
        return _with_fetched(path, path.stat().st_mtime_ns)
    return shipped_prices()


@cache
def shipped_prices() -> PriceList:
    return read_prices(SHIPPED)


def read_prices(path: Path) -> PriceList:
    try:
        with file_errors("read", path):
            return msgspec.json.decode(path.read_bytes(), type=PriceList)
    except msgspec.DecodeError as error:
        raise KillickError(f"{path} is not a price list: {error}") from error


def version_of(name: str) -> tuple[int, int]:
    """(5, 6) for both `claude-opus-5-6` and `gpt-5.6-sol`."""
    found = re.search(r"(?<!\d)(\d{1,2})(?:[.-](\d{1,2}))?(?![\db])", name)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


@lru_cache(maxsize=1)
def _with_fetched(path: Path, _modified: int) -> PriceList:
    shipped = shipped_prices()
    try:
        fetched = read_prices(path)
    except KillickError:
        return shipped  # `killick prices` says why
    # An upgrade since the refresh has brought a newer list.
    newer, older = (fetched, shipped) if fetched.updates == shipped.source else (shipped, fetched)
    return PriceList(newer.source, newer.models + older.models)


def _family(name: str) -> str:
    return re.split(r"[^a-z]", name, maxsplit=1)[0]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", name)) - {"latest", "preview"}
