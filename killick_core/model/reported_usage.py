"""Reading a provider's token counts, from a reply or from an agent's transcript."""

from killick_core.jsonish import count, table, tables
from killick_core.model.conversation import Json
from killick_core.model.usage import Usage

# OpenAI's own name, then Codex's, then those of servers that imitate OpenAI.
_CACHE_READS = ("cached_tokens", "cached_input_tokens", "prompt_cache_hit_tokens")
_CACHE_WRITES = ("cache_write_tokens", "cache_write_input_tokens", "cache_creation_input_tokens")


def anthropic_usage(counts: Json) -> Usage:
    # The server's own compaction is billed outside the totals.
    extra = (i for i in tables(counts.get("iterations")) if i.get("type") == "compaction")
    rounds = [counts, *extra]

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
    return Usage(max(0, total - read - written), read, written, output=output)
