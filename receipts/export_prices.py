"""Write `price_list.json` from genai-prices: `uv run python -m receipts.export_prices`.

Importing that library takes more time and memory than the rest of the proxy's start-up, so the
part that Killick needs is shipped as data. A test fails when the two differ.
"""

import json
import re
from typing import Any

import genai_prices
from genai_prices import types
from genai_prices.data import providers

from receipts.price_list import PRICE_LIST

MAKERS = ("anthropic", "openai", "google", "x-ai", "mistral", "moonshotai", "zhipuai", "minimax")
CATEGORIES = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


def export() -> str:
    """The list as JSON, a model to a line so that a change of price is a readable diff."""
    makers = {provider.id: provider for provider in providers}
    models = [
        entry
        for maker in map(makers.__getitem__, MAKERS)
        for model in maker.models
        if maker.model_match and maker.model_match.is_match(model.id)
        if (entry := _model(model))
    ]
    source = f"genai-prices {genai_prices.__version__}, MIT licence, (c) Pydantic Services Inc."
    lines = ",\n".join(map(json.dumps, models))
    return f'{{"source": {json.dumps(source)}, "models": [\n{lines}\n]}}\n'


def _model(model: types.ModelInfo) -> dict[str, Any] | None:
    listed = model.prices
    periods = []
    for price in listed if isinstance(listed, list) else [types.ConditionalPrice(prices=listed)]:
        if isinstance(price.constraint, types.TimeOfDateConstraint):
            return None
        if not (price.prices.input_mtok and price.prices.output_mtok):
            return None  # free, or not a chat model
        start = price.constraint.start_date.isoformat() if price.constraint else ""
        periods.append([start, _tiers(price.prices)])
    return {
        "id": model.id.lower(),
        "match": _pattern(model.match),
        "window": model.context_window,
        "periods": periods,
    }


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
    PRICE_LIST.write_text(export(), encoding="utf-8")
