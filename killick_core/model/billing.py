"""How a service caches prompts and charges for that, whatever its wire format or host."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Billing:
    # Cache writes, as multiples of fresh input, for a model whose price list leaves them out.
    write: float = 1.0
    write_1h: float | None = None  # None if an hour's cache has no price of its own
    expires_on_time: bool = False  # otherwise a cache entry may outlast its promised lifetime
    look_back: int | None = None  # how many blocks before a cache marker are searched for a hit
    token_scale: float = 1.0  # its tokens for each of ours, until a reply reports the real ratio


AUTOMATIC = Billing()  # OpenAI, Google and local servers, which cache without being asked
ANTHROPIC = Billing(write=1.25, write_1h=2, expires_on_time=True, look_back=20, token_scale=1.15)


def billing_of(vendor: str) -> Billing:
    return ANTHROPIC if vendor == "anthropic" else AUTOMATIC
