"""What a model costs, how long its cache lasts and how much it can read."""

import re
import time
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache

from killick_core.local.home import find_home
from killick_core.model.billing import Billing
from killick_core.model.usage import Terms, Usage
from killick_core.settings import Settings
from killick_core.settings.receipts import ModelOverride
from receipts.price_list import Listing, PriceList, prices_in, version_of

LONG_CONTEXT = "[1m]"  # after a model's name: the client asked for the million-token window
DEFAULT_PRICES = {"input": 3.0, "output": 15.0, "cache_read": 0.3}  # for a model of no known family
DEFAULT_WINDOW = 128_000
LONG_WRITE = 2  # times fresh input: Anthropic's hour and OpenAI's twelve, where writes cost extra
REGIONAL_PREMIUM = 1.1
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

    def times(self, factor: float) -> "Rates":
        return Rates(**{name: price * factor for name, price in vars(self).items()})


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


def tariff_for(
    billing: Billing, model: str, settings: Settings, at: float, service: str = ""
) -> Tariff:
    """`service` is fast, priority, flex or the like, and empty for the standard one."""
    day, model = time.strftime("%Y-%m-%d", time.gmtime(at)), model.lower()
    return _tariff(prices_in(find_home()), billing, model, _override(model, settings), day, service)


def _override(model: str, settings: Settings) -> ModelOverride:
    """The settings' most specific entry for a model."""
    names = (model, plain_name(model)) if settings.receipts.models else ()
    for pattern in sorted(settings.receipts.models, key=lambda p: ("*" in p, -len(p))):
        if any(name == pattern.lower() or fnmatchcase(name, pattern.lower()) for name in names):
            return settings.receipts.models[pattern]
    return ModelOverride()


@lru_cache(maxsize=256)
def _tariff(
    prices: PriceList, billing: Billing, model: str, override: ModelOverride, day: str, service: str
) -> Tariff:
    name = plain_name(model)
    exact, nearest = prices.listing_of(name), prices.nearest_to(name)
    listing = exact or nearest
    standard = listing.tiers_on(day) if listing else [(0, DEFAULT_PRICES)]
    listed = listing.tiers_on(day, service) if listing else standard
    usual = _rates(billing, standard[0][1])
    if override.input is None:
        premium = _regional_premium(model, name)
        tiers = tuple((start, _rates(billing, each).times(premium)) for start, each in listed)
        tiers = tuple((start, _overridden(rates, override)) for start, rates in tiers)
    else:  # the user's price is for the standard service, and holds at any size
        tiers = ((0, _overridden(usual, override).times(listed[0][1]["input"] / usual.input)),)
    base = tiers[0][1] if tiers[0][1].input else usual  # a free model still plans by ratios
    terms = Terms(
        read=round(base.cache_read / base.input, 6),
        write=round(base.cache_write / base.input, 6),
        write_1h=round(base.cache_write_1h / base.input, 6),
        output=round(base.output / base.input, 6),
        ttl_seconds=_cache_seconds(name),
        window=override.window
        or _window(model, name, exact if exact and exact.window else nearest),
    )
    if override.cache_seconds is not None:
        terms = replace(terms, ttl_seconds=override.cache_seconds)
    priced = exact is not None and service in ("", *exact.services, *billing.prepaid_services)
    return Tariff(tiers, terms, priced=priced or override.input is not None)


def plain_name(model: str) -> str:
    """Without what gateways and clouds add: `openai/gpt-5`, `us.anthropic.claude-opus-5-v1:0`."""
    name = model.removesuffix(LONG_CONTEXT).rpartition("/")[2].partition("@")[0]
    if bedrock := re.fullmatch(r"(?:[\w-]+\.)?anthropic\.(.+?)(?:-v\d+)?(?::\d+)?", name):
        return bedrock[1]
    return re.sub(r"-v\d+:\d+$", "", name)


def _regional_premium(model: str, name: str) -> float:
    """From Claude 4.5, Bedrock charges more for a request that stays in one part of the world."""
    regional = re.search(r"(?:^|/)(?!global\.)[\w-]+\.anthropic\.", model)
    return REGIONAL_PREMIUM if regional and version_of(name) >= (4, 5) else 1


def _rates(billing: Billing, prices: dict[str, float]) -> Rates:
    fresh = prices["input"]
    write = prices.get("cache_write", fresh * billing.write)
    return Rates(
        input=fresh,
        output=prices["output"],
        cache_read=prices.get("cache_read", fresh),
        cache_write=write,
        cache_write_1h=prices.get("cache_write_1h", fresh * LONG_WRITE if write > fresh else write),
    )


def _overridden(rates: Rates, override: ModelOverride) -> Rates:
    scale = 1 if override.input is None else override.input / rates.input
    given = {name: price for name, price in vars(override).items() if price is not None}
    return Rates(**{name: given.get(name, price * scale) for name, price in vars(rates).items()})


def _cache_seconds(name: str) -> int:
    version = version_of(name) if name.startswith("gpt-") else (0, 0)
    if version >= (5, 6):
        return 1800
    if version == (5, 5):
        return 86_400  # it has no shorter retention
    return 2700 if version >= (4, 0) else 300  # up to a day is promised, and this much is reported


def _window(model: str, name: str, listing: Listing | None) -> int:
    if model.endswith(LONG_CONTEXT):
        return 1_000_000
    window = listing.window if listing and listing.window else DEFAULT_WINDOW
    reserves = name.startswith("gpt-") and version_of(name) >= (5, 0) and window >= 400_000
    return window - GPT_OUTPUT_RESERVE if reserves else window
