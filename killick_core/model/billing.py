"""How a service caches prompts and charges for that, whatever its wire format or host."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Billing:
    write: float = 1.0  # times fresh input, for a model whose price list leaves cache writes out
    expires_on_time: bool = False  # otherwise a cache entry may outlast its promised lifetime
    look_back: int | None = None  # how many blocks before a cache marker are searched for a hit
    token_scale: float = 1.0  # its tokens for each of ours, until a reply reports the real ratio
    prepaid_services: tuple[str, ...] = ()  # capacity bought ahead, used at the standard price


AUTOMATIC = Billing()  # OpenAI, Google and local servers, which cache without being asked
ANTHROPIC = Billing(
    write=1.25, expires_on_time=True, look_back=20, token_scale=1.15, prepaid_services=("priority",)
)


def billing_of(vendor: str) -> Billing:
    return ANTHROPIC if vendor == "anthropic" else AUTOMATIC
