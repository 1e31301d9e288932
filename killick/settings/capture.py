"""Settings of transcript capture."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CaptureSettings:
    pass
