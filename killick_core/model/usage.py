"""What a provider says a call used, and the terms on which it sells a model."""

from dataclasses import dataclass

FIVE_MINUTES, ONE_HOUR = 300, 3600  # the lifetimes of Anthropic's cache


@dataclass(frozen=True)
class Usage:
    """Tokens by price category. No token is in two of them."""

    fresh: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # for an hour or longer
    output: int = 0  # thinking included
    service: str = ""  # fast, priority, flex or the like; empty for the standard one
    advice: tuple[tuple[str, "Usage"], ...] = ()  # what each advisor's model used besides

    @property
    def input(self) -> int:
        return self.fresh + self.cache_read + self.cache_write + self.cache_write_1h


@dataclass(frozen=True)
class Terms:
    """What planning needs to know of a model. Prices are multiples of one fresh input token."""

    read: float = 0.1
    write: float = 1.25
    write_1h: float = 2.0
    output: float = 5.0
    ttl_seconds: int = 300  # of the cache, where the request's markers do not say
    window: int = 200_000
