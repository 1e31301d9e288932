"""Settings of Claude's cache lifetimes."""

from dataclasses import dataclass
from typing import Literal

from killick_core.settings.fields import setting


@dataclass(frozen=True)
class CacheSettings:
    standing: Literal["auto", "1h", "agent"] = setting(
        "auto",
        "How long Claude caches standing context, if you pay by the token: an hour when your "
        "pauses show that it pays, always, or as the agent asks.",
    )
    history: Literal["5m", "agent"] = setting(
        "agent",
        "`5m` caches the history for five minutes where the agent asks for an hour. "
        "How a subscription meters that is unknown.",
    )
