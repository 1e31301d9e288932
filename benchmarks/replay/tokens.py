"""Token counts for the simulated provider, which meets the same blocks on every call."""

from functools import lru_cache

from killick_core.model.tokens import count_tokens

count = lru_cache(maxsize=20_000)(count_tokens)
