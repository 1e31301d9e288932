"""Price lists from genai-prices. `uv run python -m receipts.export_prices` writes the shipped one.

Importing that library takes more time and memory than the rest of the proxy's start-up, so the
part that Killick needs is kept as data. A test fails when the two differ.
"""

import json
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

import genai_prices
import httpx2
from genai_prices import types
from genai_prices.data import providers as bundled
from genai_prices.update_prices import DEFAULT_UPDATE_URL, UpdatePrices

from killick_core.errors import KillickError, file_errors
from killick_core.local.home import write_private
from receipts.price_list import FETCHED, SHIPPED, Periods, shipped_prices

MAKERS = ("anthropic", "openai", "google", "x-ai", "mistral", "moonshotai", "zhipuai", "minimax")
CATEGORIES = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
CREDIT = "MIT licence, (c) Pydantic Services Inc."


def export() -> str:
    """The list as JSON, a model to a line so that a change of price is a readable diff."""
    source = f"genai-prices {genai_prices.__version__}, {CREDIT}"
    lines = ",\n".join(map(json.dumps, _models(bundled)))
    return f'{{"source": {json.dumps(source)}, "models": [\n{lines}\n]}}\n'


def refresh(home: Path, url: str | None) -> None:
    """Fetch the current prices into Killick's home. If that fails, the old ones stay."""
    url = url or DEFAULT_UPDATE_URL
    try:
        snapshot = UpdatePrices(url=url).fetch()
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise KillickError(f"cannot fetch prices from {url}: {cause}") from error
    except (ValueError, LookupError, TypeError) as error:
        raise KillickError(f"{url} is not a price list in genai-prices' format") from error
    if not (models := _models(snapshot.providers if snapshot else ())):
        raise KillickError(f"{url} prices none of the makers' models")
    source = f"genai-prices as fetched on {datetime.now(UTC).date()}, {CREDIT}"
    fetched = {"source": source, "updates": shipped_prices().source, "models": models}
    with file_errors("write", home / FETCHED):
        write_private(home / FETCHED, json.dumps(fetched).encode())


def _models(providers: Sequence[types.Provider]) -> list[dict[str, Any]]:
    makers = {provider.id: provider for provider in providers}
    return [
        entry
        for maker in filter(None, map(makers.get, MAKERS))
        for model in maker.models
        if maker.model_match and maker.model_match.is_match(model.id)
        if (entry := _model(model))
    ]


def _model(model: types.ModelInfo) -> dict[str, Any] | None:
    if not (periods := _periods(model, {})):
        return None
    services = {
        name: own
        for variant in model.price_variants or ()
        if (name := variant.when.get("speed") or variant.when.get("service_tier"))
        if (own := _periods(model, variant.when)) and own != periods
    }
    return {
        "id": model.id.lower(),
        "match": _pattern(model.match),
        "window": model.context_window,
        "periods": periods,
    } | ({"services": services} if services else {})


def _periods(model: types.ModelInfo, when: dict[str, str]) -> Periods | None:
    """The prices of one service, from each date on which they change."""
    constraints = [each.constraint for each in model.price_variants or () if each.when == when]
    if isinstance(model.prices, list):
        constraints += [each.constraint for each in model.prices]
    if any(isinstance(each, types.TimeOfDateConstraint) for each in constraints):
        return None
    changes = {
        each.start_date for each in constraints if isinstance(each, types.StartDateConstraint)
    }
    periods: Periods = []
    for start in [date.min, *sorted(changes)]:
        price = model.get_prices(datetime.combine(start, time.min, UTC), when)
        if not (price.input_mtok and price.output_mtok):
            return None  # free, or not a chat model
        if not periods or _tiers(price) != periods[-1][1]:
            periods.append((start.isoformat() if periods else "", _tiers(price)))
    return periods


def _tiers(price: types.ModelPrice) -> list[tuple[int, dict[str, float]]]:
    """The prices that apply to a request of more than so many input tokens."""
    steps: dict[str, dict[int, float]] = {}
    for category in CATEGORIES:
        value = getattr(price, f"{category}_mtok")
        if isinstance(value, types.TieredPrices):
            steps[category] = {0: float(value.base)} | {
                t.start: float(t.price) for t in value.tiers
            }
        elif value is not None:
            steps[category] = {0: float(value)}
    return [
        (start, {name: step[max(s for s in step if s <= start)] for name, step in steps.items()})
        for start in sorted({start for step in steps.values() for start in step})
    ]


def _pattern(clause: types.MatchLogic) -> str:
    """A regular expression for `re.match` on a name in lower case."""
    match clause:
        case types.ClauseEquals(text):
            return re.escape(text.lower()) + "$"
        case types.ClauseStartsWith(text):
            return re.escape(text.lower())
        case types.ClauseEndsWith(text):
            return f".*{re.escape(text.lower())}$"
        case types.ClauseContains(text):
            return f".*{re.escape(text.lower())}"
        case types.ClauseRegex(pattern):
            return f".*?(?:{pattern})"
        case types.ClauseOr(clauses):
            return "|".join(map(_pattern, clauses))
        case types.ClauseAnd(clauses):
            return "".join(f"(?={_pattern(each)})" for each in clauses)


if __name__ == "__main__":
    SHIPPED.write_text(export(), encoding="utf-8")
