"""What planning is told besides the conversation, and the profiles that it works to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from killick_core.model.conversation import Conversation
from killick_core.model.usage import Terms
from killick_core.settings import Settings

REPLY_RESERVE = 0.15  # of the window
WINDOW_SHARE = 0.4  # the most that a new epoch takes of the room in the window


@dataclass(frozen=True)
class Profile:
    """Sizes are in tokens. The defaults are the balanced profile's."""

    budget: int = 36_000  # the most that an epoch opens with
    typical: int = 13_000  # about what it does open with
    near: int = 4_000
    working_set: int = 13_000
    tail: int = 1_200
    least_fold: int = 14_000  # what a fold must remove, since each one makes the agent forget
    # The chance of being needed, for each thousand tokens, that earns a place in the request.
    bar: float = 0.05
    patience: float = 0.7  # how many rewrites' worth of dead weight to carry before compacting


PROFILES = {
    "careful": Profile(64_000, 24_000, 10_000, 30_000, 4_000, 28_000, bar=0.014, patience=1.0),
    "balanced": Profile(),
    "lean": Profile(24_000, 8_000, 1_500, 6_000, 800, 8_000, bar=0.12),
}


@dataclass(frozen=True)
class Recollection:
    """What is known from outside the conversation."""

    decisions: Callable[[], Sequence[str]] = tuple  # the project's decisions and preferences
    inherited: Sequence[str] = ()  # anchors from before the agent compacted its own history
    earlier_contents: Callable[[], str] = str  # the reference that lists that history
    summary_of: Callable[[str], str | None] | None = None  # what a model wrote for a `brief`


@dataclass(frozen=True)
class Context:
    conversation: Conversation
    settings: Settings
    terms: Terms
    token_scale: float = 1.0  # the provider's tokens for each of ours
    idle_seconds: float | None = None  # None if Killick does not know when it last called
    carried: float = 0.0  # what dead weight has cost in this epoch, in fresh input tokens
    too_long: bool = False  # the provider has just refused the current plan
    one_off: bool = False  # no later request will find this one's plan
    recollection: Recollection = field(default_factory=Recollection)
    now: float = 0.0  # seconds since 1970
    history_ttl: int = 0  # seconds, where Killick sets the lifetime in place of the agent

    @property
    def profile(self) -> Profile:
        return PROFILES.get(self.settings.compaction.mode, PROFILES["balanced"])

    @property
    def budget_is_fixed(self) -> bool:
        return self.settings.compaction.budget_tokens is not None

    @cached_property
    def room(self) -> int:
        """How much history the model's window holds, besides what is always kept."""
        usable = self.terms.window * (1 - REPLY_RESERVE) / self.token_scale
        standing = {p.text: p.tokens for m in self.conversation.messages for p in m.standing}
        return max(0, int(usable) - self.conversation.preamble.tokens - sum(standing.values()))

    @cached_property
    def budget(self) -> int:
        fixed = self.settings.compaction.budget_tokens
        wanted = self.profile.budget if fixed is None else fixed / self.token_scale
        return int(min(wanted, self.room * WINDOW_SHARE))

    @cached_property
    def cache_ttl(self) -> int:
        """That of the last marker, which is the one that covers the history."""
        marked = (message.cache_ttl for message in reversed(self.conversation.messages[-3:]))
        stated = next(filter(None, marked), self.conversation.preamble.cache_ttl)
        return self.history_ttl or stated or self.terms.ttl_seconds

    @property
    def write_price(self) -> float:
        hourly = self.cache_ttl >= 3600 > self.terms.ttl_seconds
        return self.terms.write_1h if hourly else self.terms.write
