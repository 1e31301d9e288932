"""Settings of HTTPS interception."""

from dataclasses import dataclass


@dataclass(frozen=True)
class InterceptSettings:
    pass
