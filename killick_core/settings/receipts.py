"""Settings of the ledger and prices."""

from dataclasses import dataclass

from killick_core.settings.fields import setting


@dataclass(frozen=True)
class ModelOverride:
    """Prices are in dollars for a million tokens. What is left out keeps its usual ratio."""

    input: float | None = setting(None, "The price of fresh input.", ge=0)
    output: float | None = setting(None, "The price of output.", ge=0)
    cache_read: float | None = setting(None, "The price of cached input.", ge=0)
    cache_write: float | None = setting(None, "The price of writing to the cache.", ge=0)
    cache_write_1h: float | None = setting(None, "The same, for an hour.", ge=0)
    cache_seconds: int | None = setting(None, "How long an idle cache entry lasts.", ge=0)
    window: int | None = setting(None, "The most input tokens in one request.", ge=1)


@dataclass(frozen=True)
class ReceiptSettings:
    models: dict[str, ModelOverride] = setting(  # noqa: RUF009 (it makes a default factory)
        {},
        "A table for each model name or `*` pattern: `input`, `output`, `cache_read`, "
        "`cache_write` and `cache_write_1h` in dollars a million tokens, "
        "`cache_seconds` and `window`.",
    )
    on_stop: bool = setting(True, "Show a line of the receipt when the agent stops.")
    allowance_tokens: int | None = setting(
        None, "The input tokens that your subscription allows, for a forecast in hours.", ge=1
    )
    detail_days: int = setting(
        30, "How long an idle session keeps its calls and events. Its totals stay.", ge=1
    )
