"""What a model costs, how long its cache lasts and how much it can read."""

import re
import time
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache

from killick_core.model.billing import Billing
from killick_core.model.usage import Terms, Usage
from killick_core.settings import Settings
from killick_core.settings.receipts import ModelOverride
from receipts.price_list import Listing, listing_of, nearest_to, version_of

LONG_CONTEXT = "[1m]"  # after a model's name: the client asked for the million-token window
DEFAULT_PRICES = {"input": 3.0, "output": 15.0, "cache_read": 0.3}  # for a model of no known family
DEFAULT_WINDOW = 128_000
GPT_OUTPUT_RESERVE = 128_000  # from GPT-5, this much of the window cannot hold input


@dataclass(frozen=True)
class Rates:
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float

    def cost(self, usage: Usage) -> int:
        """In billionths of a dollar, so that sums are exact."""
        millionths = (
            usage.fresh * self.input
            + usage.cache_read * self.cache_read
            + usage.cache_write * self.cache_write
            + usage.cache_write_1h * self.cache_write_1h
            + usage.output * self.output
        )
        return round(1000 * millionths)


@dataclass(frozen=True)
class Tariff:
    tiers: tuple[tuple[int, Rates], ...]  # each for a request of more than so many input tokens
    terms: Terms
    priced: bool  # if not, a similar model's rates stand in: good for percentages, not dollars

    def rates(self, input_tokens: int) -> Rates:
        reached = (rates for start, rates in reversed(self.tiers) if input_tokens > start)
        return next(reached, self.tiers[0][1])

    def cost(self, usage: Usage) -> int:
        return self.rates(usage.input).cost(usage)


def terms_for(billing: Billing, model: str, settings: Settings) -> Terms:
    """What planning needs to know of a model. An unknown one gets the most similar one's."""
    return tariff_for(billing, model, settings, time.time()).terms


def tariff_for(billing: Billing, model: str, settings: Settings, at: float) -> Tariff:
    day = time.strftime("%Y-%m-%d", time.gmtime(at))
    return _tariff(billing, model.lower(), _override(model.lower(), settings), day)


def _override(model: str, settings: Settings) -> ModelOverride:
    """The settings' most specific entry for a model."""
    names = (model, _plain_name(model)) if settings.receipts.models else ()
    for pattern in sorted(settings.receipts.models, key=lambda p: ("*" in p, -len(p))):
        if any(name == pattern.lower() or fnmatchcase(name, pattern.lower()) for name in names):
            return settings.receipts.models[pattern]
    return ModelOverride()


@lru_cache(maxsize=256)
def _tariff(billing: Billing, model: str, override: ModelOverride, day: str) -> Tariff:
    name = _plain_name(model)
    exact = listing_of(name)
    listing = exact or nearest_to(name)
    listed = listing.tiers_on(day) if listing else [(0, DEFAULT_PRICES)]
    tiers = tuple((start, _rates(billing, prices)) for start, prices in listed)
    usual = tiers[0][1]
    if override.input is not None:
        tiers = tiers[:1]  # the user's price holds at any size
    tiers = tuple((start, _overridden(rates, override)) for start, rates in tiers)
    base = tiers[0][1] if tiers[0][1].input else usual  # a free model still plans by ratios
    terms = Terms(
        read=round(base.cache_read / base.input, 6),
        write=round(base.cache_write / base.input, 6),
        write_1h=round(base.cache_write_1h / base.input, 6),
        output=round(base.output / base.input, 6),
        ttl_seconds=_cache_seconds(name),
        window=override.window or _window(model, name, exact),
    )
    if override.cache_seconds is not None:
        terms = replace(terms, ttl_seconds=override.cache_seconds)
    return Tariff(tiers, terms, priced=exact is not None or override.input is not None)


def _plain_name(model: str) -> str:
    """Without what gateways and clouds add: `openai/gpt-5`, `us.anthropic.claude-opus-5-v1:0`."""
    name = model.removesuffix(LONG_CONTEXT).rpartition("/")[2]
    return re.sub(r"^(?:\w+\.)?anthropic\.|-v\d+:\d+$", "", name)


def _rates(billing: Billing, prices: dict[str, float]) -> Rates:
    fresh = prices["input"]
    write = prices.get("cache_write", fresh * billing.write)
    hourly = fresh * billing.write_1h if billing.write_1h else write
    return Rates(
        input=fresh,
        output=prices["output"],
        cache_read=prices.get("cache_read", fresh),
        cache_write=write,
        cache_write_1h=prices.get("cache_write_1h", hourly),
    )


def _overridden(rates: Rates, override: ModelOverride) -> Rates:
    scale = 1 if override.input is None else override.input / rates.input
    given = {name: price for name, price in vars(override).items() if price is not None}
    return Rates(**{name: given.get(name, price * scale) for name, price in vars(rates).items()})


def _cache_seconds(name: str) -> int:
    if not name.startswith("gpt-") or version_of(name) < (5, 5):
        return 300
    return 1800 if version_of(name) >= (5, 6) else 86_400  # GPT-5.5 has no shorter retention


def _window(model: str, name: str, exact: Listing | None) -> int:
    if model.endswith(LONG_CONTEXT):
        return 1_000_000
    listing = exact if exact and exact.window else nearest_to(name)
    window = listing.window if listing and listing.window else DEFAULT_WINDOW
    reserves = name.startswith("gpt-") and version_of(name) >= (5, 0) and window >= 400_000
    return window - GPT_OUTPUT_RESERVE if reserves else window
