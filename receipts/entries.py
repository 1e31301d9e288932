"""What the ledger holds: a row for each call, and events. Money is in billionths of a dollar."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Source(StrEnum):
    PROXY = "proxy"
    HOOK = "hook"
    MCP = "mcp"
    CLI = "cli"


class EventKind(StrEnum):
    RESULT = "result"  # a tool's output: `raw_tokens` as it came, `stored_tokens` as it is now
    READ = "read"
    REREAD = "re-read"  # of a file that had not changed
    OVERSIZED = "oversized read"
    REDIRECT = "redirect"  # of an oversized read. It saves nothing that can be proved.
    FAILURE = "failure"
    REPEATED_FAILURE = "repeated failure"
    RECALL = "recall"  # `count` items were shown, in `stored_tokens`
    EXPANSION = "expansion"  # `stored_tokens` of an archived original went back to the agent
    SIDE_MODEL = "side model"
    COMPACTION = "compaction"
    FAIL_OPEN = "fail-open"
    REPAIR = "repair"


@dataclass(frozen=True)
class Event:
    kind: EventKind
    source: Source
    session: str = ""  # if empty, the one that is at work in the project
    project: str = ""  # `Project.id`
    file: str = ""
    detail: str = ""
    raw_tokens: int = 0
    stored_tokens: int = 0
    count: int = 1
    key: str = ""  # the same for two events about the same content
    cost: int = 0
    at: float | None = None  # now


class Figures(NamedTuple):
    """The numbers of one call, or their sums over many."""

    requests: int = 0
    failed: int = 0
    cancelled: int = 0
    answered: int = 0  # from memory, with no model call
    missing_usage: int = 0
    estimated: int = 0  # of those, the calls that Killick counted itself
    unpriced: int = 0  # the model has no known price, so its costs are only weights
    on_subscription: int = 0
    past_limit: int = 0  # the agent would have compacted by itself, so nothing is claimed
    compactions: int = 0
    cold_gaps: int = 0
    cold_tokens: int = 0
    planning_micros: int = 0

    # As the provider reported them.
    fresh: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    output: int = 0
    cost: int = 0

    # The agent's own request, sent direct.
    direct_tokens: int = 0
    direct_cache_read: int = 0
    direct_cost: int = 0

    # `direct_cost - cost`, by cause.
    by_compaction: int = 0
    by_summaries: int = 0
    by_injections: int = 0
    by_rewrites: int = 0
    by_expansions: int = 0
    by_markers: int = 0
    by_answers: int = 0
    by_mcp_tools: int = 0
    by_built_ins: int = 0  # the agent's own tools, skills and sub-agents
    by_instructions: int = 0
    by_own_tools: int = 0

    # Standing context, as it was forwarded. It is part of `cost`.
    standing_tokens: int = 0  # in Killick's count
    standing_cost: int = 0
    by_standing_lifetime: int = 0
    by_history_lifetime: int = 0

    # In observe mode, what would have been saved.
    observed: int = 0
    observed_tokens: int = 0
    observed_saving: int = 0

    @property
    def input_tokens(self) -> int:
        return self.fresh + self.cache_read + self.cache_write + self.cache_write_1h

    @property
    def input_by_category(self) -> dict[str, int]:
        categories = ("fresh", "cache_read", "cache_write", "cache_write_1h")
        return {name: getattr(self, name) for name in categories}

    def usd(self, billionths: int) -> float | None:
        """Dollars, if every call was billed by the token at a known price."""
        return None if self.unpriced or self.on_subscription else billionths / 1e9


class Pause(NamedTuple):
    """A call whose standing context had gone unused for over five minutes."""

    seconds: float
    head: str
    model: str
    hour_failed: bool


class Lapse(NamedTuple):
    """When a part of a conversation's cache ends, and what its history costs to send after that."""

    at: float
    tokens: int  # no longer cached
    cost: int | None  # None if it is not billed by the token at a known price


@dataclass(frozen=True)
class CallEntry:
    """One call."""

    at: float
    session: str
    figures: Figures
    thread: str = ""
    project: str = ""
    run: str = ""
    agent: str = ""
    model: str = ""
    side: bool = False
    history_tokens: int = 0  # the agent's own history, whatever is claimed for it
    history_limit: int = 0  # where the agent would compact that by itself
    token_cost: int = 0  # of one more token of input
    inventory: str = ""  # the id of its standing context's sizes
    chain: bytes | None = None  # identifies the history, if `trace` describes it
    trace: str = ""  # what the direct-cost model needs to carry on from this call
    head: str = ""  # identifies the model and the standing context
    pause: float = 0  # since a call last had this head; infinite if none did
    hour_failed: bool = False  # Killick asked for an hour's cache, and the route gave none
    lapses: str = ""  # JSON: each `Lapse` that is to come, in order
