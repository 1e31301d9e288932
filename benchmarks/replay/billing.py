"""A provider's prompt cache and price list. Costs are in units of one uncached input token."""

import hashlib
from dataclasses import dataclass, field

from benchmarks.replay.tokens import count

WRITE_PRICE = 1.25
HOUR_WRITE_PRICE = 2.0
MIN_CACHED_TOKENS = 1024
BLOCK_OVERHEAD = 4


@dataclass(frozen=True)
class Tariff:
    read_price: float
    output_price: float
    ttl_seconds: int
    look_back: int  # blocks searched behind a breakpoint for an earlier entry
    token_scale: float  # the provider's tokens per o200k token


TARIFFS = {
    "claude-opus-5": Tariff(0.10, 5, 300, 20, 1.15),
    "claude-opus-5-5": Tariff(0.05, 5, 300, 20, 1.15),
    "gpt-5.6": Tariff(0.10, 6, 1800, 80, 1.0),
}


@dataclass(frozen=True)
class Block:
    """One piece of a prompt as the model reads it."""

    kind: str
    text: str
    breakpoint: bool = False
    for_an_hour: bool = False

    def extend(self, prefix: bytes) -> bytes:
        return hashlib.sha256(prefix + self.kind.encode() + self.text.encode()).digest()


@dataclass(frozen=True)
class Usage:
    fresh: int
    written: int
    read: int
    output: int
    written_for_an_hour: int = 0  # a part of `written`

    @property
    def input(self) -> int:
        return self.fresh + self.written + self.read

    def cost(self, tariff: Tariff) -> float:
        cached = self.written * WRITE_PRICE + self.read * tariff.read_price
        cached += self.written_for_an_hour * (HOUR_WRITE_PRICE - WRITE_PRICE)
        return self.fresh + cached + self.output * tariff.output_price


@dataclass
class PromptCache:
    """Entries exist only where an earlier request had a breakpoint, and expire when idle."""

    tariff: Tariff
    expiry: dict[bytes, float] = field(default_factory=dict)

    def charge(self, prompt: list[Block], output: str, now: float) -> Usage:
        prefixes: list[bytes] = []
        totals: list[int] = []
        prefix, total = b"", 0
        for block in prompt:
            prefix = block.extend(prefix)
            total += self.tokens(block.text) + BLOCK_OVERHEAD
            prefixes.append(prefix)
            totals.append(total)

        marks = [i for i, b in enumerate(prompt) if b.breakpoint and totals[i] >= MIN_CACHED_TOKENS]
        searched = {i for m in marks for i in range(max(0, m - self.tariff.look_back), m + 1)}
        hits = [i for i in searched if self.expiry.get(prefixes[i], -1) >= now]
        hour_marks = [i for i in marks if prompt[i].for_an_hour]
        for i in [*marks, *([max(hits)] if hits else [])]:
            lasts = 3600 if hour_marks and i <= hour_marks[-1] else self.tariff.ttl_seconds
            self.expiry[prefixes[i]] = now + lasts

        read, cached, hourly = (
            totals[max(ends)] if ends else 0 for ends in (hits, marks, hour_marks)
        )
        return Usage(
            total - cached, cached - read, read, self.tokens(output), max(0, hourly - read)
        )

    def tokens(self, text: str) -> int:
        return round(count(text) * self.tariff.token_scale)
