"""The makers' list prices, as shipped in `price_list.json`."""

import json
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

PRICE_LIST = Path(__file__).with_name("price_list.json")

Tiers = list[tuple[int, dict[str, float]]]  # prices by category, above so many input tokens


@dataclass(frozen=True, eq=False)
class Listing:
    id: str
    match: str
    window: int | None
    periods: list[tuple[str, Tiers]]  # each from an ISO date

    @property
    def has_cache(self) -> bool:
        return any("cache_read" in prices for _, tiers in self.periods for _, prices in tiers)

    def tiers_on(self, day: str) -> Tiers:
        begun = (tiers for start, tiers in reversed(self.periods) if start <= day)
        return next(begun, self.periods[0][1])


@lru_cache(maxsize=256)
def listing_of(name: str) -> Listing | None:
    # Compiling a pattern is the slow part, so only the family's are tried.
    family = _family(name)
    names = (name, re.sub(r"-(20\d\d)(\d\d)(\d\d)$", r"-\1-\2-\3", name))
    for listing in _listings():
        if _family(listing.id) == family and any(re.match(listing.match, n) for n in names):
            return listing
    return None


@lru_cache(maxsize=256)
def nearest_to(name: str) -> Listing | None:
    """The family's model of the same line, such as Opus, and the latest that is no newer."""
    words, version = _words(name), version_of(name)

    def likeness(listing: Listing) -> tuple[int, bool, tuple[int, ...], int]:
        its_words, its_version = _words(listing.id), version_of(listing.id)
        older = its_version <= version
        nearness = its_version if older else tuple(-part for part in its_version)
        return len(words & its_words), older, nearness, -len(its_words)

    family = (each for each in _listings() if _family(each.id) == _family(name))
    relatives = (each for each in family if each.window and each.has_cache)
    return max(relatives, key=likeness, default=None)


def version_of(name: str) -> tuple[int, int]:
    """(5, 6) for both `claude-opus-5-6` and `gpt-5.6-sol`."""
    found = re.search(r"(?<!\d)(\d{1,2})(?:[.-](\d{1,2}))?(?![\db])", name)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


@cache
def _listings() -> list[Listing]:
    return [Listing(**entry) for entry in json.loads(PRICE_LIST.read_bytes())["models"]]


def _family(name: str) -> str:
    return re.split(r"[^a-z]", name, maxsplit=1)[0]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", name)) - {"latest", "preview"}
