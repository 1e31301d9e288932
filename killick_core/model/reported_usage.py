"""Reading a provider's token counts, from a reply or from an agent's transcript."""

from killick_core.jsonish import count, string, table, tables
from killick_core.model.conversation import Json
from killick_core.model.usage import Usage

# OpenAI's own name, then Codex's, then those of servers that imitate OpenAI.
_CACHE_READS = ("cached_tokens", "cached_input_tokens", "prompt_cache_hit_tokens")
_CACHE_WRITES = (
    "cache_write_tokens",
    "cache_write_input_tokens",
    "cache_creation_input_tokens",
    "cache_creation_tokens",
)
_LONG_WRITES = {  # OpenAI's, then LiteLLM's
    "cache_write_tokens_details": "ttl_12h_tokens",
    "cache_creation_token_details": "ephemeral_1h_input_tokens",
}
_SERVICE_FIELDS = ("speed", "service_tier", "serviceTier", "trafficType")
_SERVICES = ("fast", "ultrafast", "priority", "flex")


def anthropic_usage(counts: Json) -> Usage:
    # The server's own compaction and its advisors are billed outside the totals.
    iterations = tables(counts.get("iterations"))
    rounds = [counts, *(each for each in iterations if each.get("type") == "compaction")]
    advice = (each for each in iterations if each.get("type") == "advisor_message")

    def total(name: str) -> int:
        return sum(count(one.get(name)) for one in rounds)

    splits = (table(one.get("cache_creation")) for one in rounds)
    hourly = sum(count(split.get("ephemeral_1h_input_tokens")) for split in splits)
    return Usage(
        fresh=total("input_tokens"),
        cache_read=total("cache_read_input_tokens"),
        cache_write=max(0, total("cache_creation_input_tokens") - hourly),
        cache_write_1h=hourly,
        output=total("output_tokens"),
        service=service_in(counts),
        advice=tuple((string(each.get("model")), anthropic_usage(each)) for each in advice),
    )


def openai_usage(counts: Json) -> Usage:
    details = table(counts.get("input_tokens_details") or counts.get("prompt_tokens_details"))
    total = count(counts.get("input_tokens") or counts.get("prompt_tokens"))
    read, written = (
        max(count(place.get(name)) for place in (details, counts) for name in names)
        for names in (_CACHE_READS, _CACHE_WRITES)
    )
    output = count(counts.get("output_tokens") or counts.get("completion_tokens"))
    if total:  # xAI and Google count reasoning in the grand total only
        output = max(output, count(counts.get("total_tokens")) - total)
    long = max(count(table(details.get(split)).get(name)) for split, name in _LONG_WRITES.items())
    written = max(written, long)
    fresh = max(0, total - read - written)
    return Usage(fresh, read, written - long, long, output, service_in(counts))


def openai_counts(reply: Json) -> Json:
    """The usage of a reply or a chunk, with the service tier that is stated beside it."""
    counts = table(reply.get("usage")) or _timed_counts(table(reply.get("timings")))
    return counts and {"service_tier": reply.get("service_tier")} | counts


def _timed_counts(timings: Json) -> Json:
    """OpenAI's counts from llama.cpp's timings, which it sends even if no usage was asked for."""
    cached, fresh = count(timings.get("cache_n")), count(timings.get("prompt_n"))
    counts = {"prompt_tokens": cached + fresh, "cached_tokens": cached}
    return counts | {"completion_tokens": timings.get("predicted_n")} if cached + fresh else {}


def service_in(counts: Json) -> str:
    """In any provider's words."""
    named = (string(counts.get(field)).lower() for field in _SERVICE_FIELDS)
    services = (name.removeprefix("on_demand_") for name in named)
    return next((name for name in services if name in _SERVICES), "")
